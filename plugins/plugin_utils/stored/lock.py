"""The type of a lock file, which lists the exact packages of each host.

The manifest.json of an offline bundle is also a lock file.
"""

import re
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from ...module_utils.shapes import Text
from ..core.download import Download
from .texts import VersionText

# These two values are validated because debuglab uses the checksum and the file name as parts of a path.
_Sha256 = Annotated[str, Text("a SHA-256", re.compile(r"[0-9a-f]{64}").fullmatch)]
_Address = Annotated[str, Text("a file's address", lambda url: Download(url, "").name not in ("", ".."))]


class _Package(TypedDict):
    name: str
    version: str
    size: int
    sha256: _Sha256


class _SystemPackage(_Package):
    url: _Address
    nvidia: bool


class _CondaPackage(_Package):
    subdir: str
    file: _Address


class _Conda(TypedDict):
    cuda: VersionText
    requested: list[str]
    installer: _CondaPackage
    packages: list[_CondaPackage]


class _Installer(TypedDict):
    url: _Address
    sha256: _Sha256
    size: int | None


class _Build(TypedDict):
    driver: VersionText | None
    toolkit: VersionText | None
    glibc: NotRequired[VersionText | None]
    platform: str
    hosts: list[str]
    groups: list[str]
    conda: NotRequired[_Conda | None]
    packages: NotRequired[dict[str, list[_SystemPackage]]]  # by role
    installers: NotRequired[dict[str, _Installer]]  # by the prefix of their variables
    signing_key: NotRequired[str]


class _Host(TypedDict):
    """The facts that rebuild/wiped.py uses to simulate the host with a freshly installed operating system."""

    is_controller: bool
    skipped_roles: list[str]
    error: NotRequired[str]


class _LinuxHost(_Host):
    family: Literal["linux"]
    system: dict[str, Any]
    cards: list[dict[str, str]]
    kernel: str
    has_managed_switch: bool


class _WindowsHost(_Host):
    family: Literal["windows"]


class LockFile(TypedDict):
    builds: list[_Build]
    hosts: NotRequired[dict[str, _LinuxHost | _WindowsHost]]
    failed_hosts: NotRequired[list[str]]
