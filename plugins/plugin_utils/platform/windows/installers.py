"""Build the steps that download, verify and run each vendor's installer.

roles/windows_common/tasks/install.yml runs the steps.
"""

import hashlib
import ntpath
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from subprocess import list2cmdline
from typing import Any, Literal, NotRequired, TypedDict
from urllib.parse import unquote, urlsplit

from ...core.desired import Desired
from ...core.host import Host
from ...core.redaction import redact
from .programs import Program, Programs, Windows
from .store import Records

NVIDIA, MICROSOFT = "NVIDIA Corporation", "Microsoft Corporation"
REBOOT_NEEDED, REBOOT_BEGUN, NVIDIA_REBOOT_NEEDED = 3010, 1641, 1
_NVIDIA_MEANINGS = {
    -522190823: "This exit code is a general failure of NVIDIA's installer. Often the installer supports none "
    "of the host's GPUs, or the download is damaged.",
    -529697949: "NVIDIA's installer returns this exit code when it is asked to install a component that it "
    "does not contain.",
}
_STUDIO_MEANINGS = {
    1001: "Another Visual Studio installer is running.",
    1003: "Visual Studio is in use: close it.",
    1602: "The installation was cancelled.",
    5003: "A download failed. The installer uses the account's own proxy, not debuglab_proxy. Offline, Windows "
    "may need the root certificates in the layout's Certificates folder.",
    5004: "The installation was cancelled.",
    5005: "The Visual Studio installer did not understand its command line: check visual_studio_components.",
    5007: "This computer does not meet Visual Studio's requirements.",
}
_MSI_MEANINGS = {
    1603: "Windows Installer stopped with a fatal error.",
    1618: "Another installation is in progress.",
}


class Step(TypedDict):
    """The input of roles/windows_common/tasks/install_one.yml.

    The `NotRequired` keys describe the installer file that the host must fetch or run.
    """

    installer: dict[str, Any]  # arguments of win_installer
    fetch: Literal["none", "cache", "controller", "host"]  # where the host gets the file from
    wait_seconds: int
    boot_id: str
    share_login: bool
    source: NotRequired[str | None]  # None if the source URL contains a secret
    variable: NotRequired[str]  # the inventory variable that can name the file
    has_secret: NotRequired[bool]
    sha256: NotRequired[str | None]
    folder: NotRequired[str]


@dataclass(frozen=True)
class Package:
    source: str  # a URL, a path on the host, a share, or a path on the controller
    sha256: str | None
    signer: str
    variable: str  # the inventory variable that sets the source, or that could set it

    @property
    def is_url(self) -> bool:
        return self.source.lower().startswith(("http://", "https://"))

    @property
    def on_share(self) -> bool:
        return self.source.startswith("\\\\")

    @property
    def runs_in_place(self) -> bool:
        """Return True if the installer is on a share or on the host's disk, and so is run without being copied.

        A Visual Studio offline layout requires this, because its bootstrapper reads the other files in its folder.
        """
        return self.on_share or bool(re.match(r"[A-Za-z]:\\", self.source))

    def path_on(self, host: Host) -> str:
        if self.runs_in_place:
            return self.source
        name = posixpath.basename(unquote(urlsplit(self.source).path) if self.is_url else self.source)
        stem, extension = posixpath.splitext(re.sub(r"[^A-Za-z0-9._-]", "_", name))
        # Add a hash of the source to the name, because the bootstrappers of all Visual Studio releases have the same
        # name.
        source_hash = hashlib.sha256(self.source.encode()).hexdigest()[:8]
        return rf"{own_folder(host)}\installers\{stem}-{source_hash}{'.msi' if extension.lower() == '.msi' else '.exe'}"


def own_folder(host: Host) -> str:
    """Return debuglab's folder under Program Files.

    Only administrators can write to that folder, so other users cannot replace an installer after debuglab has verified
    it.
    """
    return host.read(Windows).expand(r"%ProgramFiles%\debuglab")


def named_package(
    desired: Desired, prefix: str, signer: str, source: str | None, sha256: str | None = None
) -> Package | None:
    """Return the installer that the variable <prefix>_installer names.

    If <prefix>_installer is not set, return the vendor's installer at `source`, or None if there is no `source`.
    """
    given, checksum = desired[f"{prefix}_installer"], desired[f"{prefix}_checksum"]
    checksum = checksum.lower().removeprefix("sha256:") if checksum else None
    if given:
        # Remove the quotes that "Copy as path" in Windows Explorer adds.
        given = given.strip('"')
        on_drive = re.match(r"[A-Za-z]:/", given)
        return Package(
            given.replace("/", "\\") if on_drive else given, checksum, signer, f"{prefix}_installer"
        )
    return Package(source, checksum or sha256, signer, f"{prefix}_installer") if source else None


def _step(
    desired: Desired,
    host: Host,
    package: Package | None,
    keep: bool = False,
    max_seconds: int | None = None,
    **arguments: Any,
) -> Step:
    timeout = min(filter(None, (desired["debuglab_installer_timeout"], max_seconds)))
    step: Step = {
        "installer": arguments | {"timeout": timeout},
        "fetch": "none",
        # The step may first wait up to `timeout` for the installer of another run. It also needs time to compute the
        # checksum of a file of several gigabytes.
        "wait_seconds": 2 * timeout + 600,
        "boot_id": host.system.boot_id,
        "share_login": bool(package and package.on_share and desired["debuglab_share_user"]),
    }
    if package is None:
        return step
    path = package.path_on(host)
    delete = "never" if package.runs_in_place else "if_refused" if keep else "afterwards"
    step["installer"] |= {"package": path, "signer": package.signer, "delete_package": delete}
    if package.sha256:
        step["installer"]["sha256"] = package.sha256
    if package.is_url and package.sha256 and desired["debuglab_installer_download"] == "controller":
        step["fetch"] = "cache"
    elif not package.runs_in_place:
        step["fetch"] = "host" if package.is_url else "controller"
    # Ansible prints the plan with -v. So a URL that contains a token is left out of the plan, and the task reads the
    # URL from the inventory variable.
    source = package.source if redact(package.source) == package.source else None
    addresses = f"{package.source} {desired['debuglab_proxy']}"
    step |= {"source": source, "variable": package.variable, "has_secret": redact(addresses) != addresses}
    return step | {"sha256": package.sha256, "folder": ntpath.dirname(path)}


def run_nvidia_setup(
    desired: Desired, host: Host, package: Package, role: str, packages: Sequence[str], **more: Any
) -> Step:
    """Return the step that runs an NVIDIA installer for these packages.

    Always name the packages: without names, the CUDA Toolkit installer also installs its bundled driver.
    """
    logs = rf"{own_folder(host)}\logs"
    return _step(
        desired,
        host,
        package,
        program=package.path_on(host),
        arguments=f'-s -n {list2cmdline(packages)} -log:"{logs}" -loglevel:6',
        owner=role,
        reboot_codes=[NVIDIA_REBOOT_NEEDED, REBOOT_NEEDED],
        meanings=_with_string_keys(_NVIDIA_MEANINGS),
        logs=rf"{logs}\*.log",
        **more,
    )


def run_studio_setup(
    desired: Desired, host: Host, package: Package | None, words: Sequence[str], **more: Any
) -> Step:
    """Return the step that runs the Visual Studio installer.

    If `package` is None, the step uses the setup.exe that is already on the host. The installed setup.exe does not
    accept --wait.
    """
    installed = host.read(Windows).expand(r"%ProgramFiles(x86)%\Microsoft Visual Studio\Installer\setup.exe")
    return _step(
        desired,
        host,
        package,
        program=package.path_on(host) if package else installed,
        arguments=list2cmdline([*words, "--quiet", "--norestart", *["--wait"] * bool(package)]),
        reboot_codes=[REBOOT_NEEDED, REBOOT_BEGUN],
        meanings=_with_string_keys(_STUDIO_MEANINGS),
        logs=r"%TEMP%\dd_*.log",
        **more,
    )


def run_msiexec(
    desired: Desired, host: Host, package: Package | None, words: Sequence[str], **more: Any
) -> Step:
    log = rf"{own_folder(host)}\logs\msiexec.log"
    return _step(
        desired,
        host,
        package,
        program=host.read(Windows).expand(r"%SystemRoot%\System32\msiexec.exe"),
        arguments=list2cmdline([*words, "/qn", "/norestart", "/l*v", log]),
        meanings=_with_string_keys(_MSI_MEANINGS),
        logs=log,
        **more,
    )


def uninstall(desired: Desired, host: Host, program: Program, reboot_for: str) -> Step:
    common: dict[str, Any] = {
        "name": f"Remove {program.name}",
        "removes": program.key,
        "reboot_for": reboot_for,
    }
    if program.is_msi:
        return run_msiexec(desired, host, None, ["/x", program.id], **common)
    quoted, bare, arguments = re.split(r'^(?:"([^"]*)"|(\S*))\s*', program.uninstall_command)[1:]
    return _step(
        desired,
        host,
        None,
        program=quoted or bare,
        arguments=f"{arguments} -silent -n",
        reboot_codes=[NVIDIA_REBOOT_NEEDED, REBOOT_NEEDED],
        meanings=_with_string_keys(_NVIDIA_MEANINGS),
        **common,
    )


def _with_string_keys(meanings: dict[int, str]) -> dict[str, str]:
    return {str(code): meaning for code, meaning in meanings.items()}


def to_uninstall(desired: Desired, host: Host, role: str, after: str | None = None) -> list[Program]:
    """Return the programs that the role installed and that can be uninstalled now.

    `after` names another role that needs the programs of `role`. If the role in `after` is also being removed, return
    an empty list until the settings that it changed have been restored.
    """
    if after and desired.removes(after) and host.read(Records).found(after):
        return []
    return host.read(Programs).removable(role)
