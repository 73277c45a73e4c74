"""Write a modulefile for each CUDA release, in the Tcl syntax that both Lmod and Environment Modules read."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import ClassVar

from ....module_utils.checksums import digest
from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...platform.linux import files
from ..versions import CondaFolder, Toolkits, toolkit_in_use
from .toolkit_packages import default_release, folder_of

# On Debian and Ubuntu, Lmod and Environment Modules search different folders.
_DEBIAN_FOLDERS = ("/etc/lmod/modules", "/etc/environment-modules/modules")


@dataclass(frozen=True)
class Modules:
    PROBE: ClassVar[str] = "modules"
    # Every file in the folders where debuglab puts its modulefiles, by path. Each entry has the file's sha256, and
    # its header if debuglab wrote the file.
    files: Mapping[str, Mapping[str, str]]
    has_command: bool | None = None  # whether a login shell has the `module` command; None if not tested
    # For each module that loads: the CUDA release of the nvcc on the PATH, and of the nvcc in CUDA_HOME.
    loaded: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def own_headers(self) -> dict[str, str]:
        """Return the header of each modulefile that debuglab wrote, by path."""
        return {path: row["header"] for path, row in self.files.items() if row["header"]}


def is_wanted(desired: Desired) -> bool:
    return desired.wants("cuda_toolkit") and bool(desired["cuda_toolkit_modules"])


def homes(desired: Desired, host: Host) -> dict[str, str]:
    """Return the CUDA_HOME folder of each CUDA release that needs a modulefile.

    A release that the inventory no longer lists keeps its modulefile for as long as the release is installed.
    """
    if not ((default := toolkit_in_use(desired, host)) and default.version):
        return {}
    if desired["cuda_toolkit_source"] == "conda":
        return {str(default.version.release): host.read(CondaFolder).cuda_home}
    others = {
        str(toolkit.version.release): toolkit.path
        for toolkit in host.read(Toolkits).installed
        if toolkit.version and toolkit.path == folder_of(toolkit.version.release)
    }
    return dict(sorted({**others, str(default.version.release): default.path}.items()))


def _header(desired: Desired) -> str:
    return f"#%Module1.0\n# Managed by debuglab, for cuda_toolkit_source: {desired['cuda_toolkit_source']}.\n"


def _modulefile(release: str, home: str) -> str:
    word = re.sub(r"[^\w/.+-]", lambda match: f"\\u{ord(match[0]):04x}", home)
    # A toolkit in /usr needs no search paths. Putting /usr first would hide the user's other loaded modules.
    paths = (
        "" if home == "/usr" else "prepend-path PATH $home/bin\nprepend-path LD_LIBRARY_PATH $home/lib64\n"
    )
    return (
        f'module-whatis "The CUDA toolkit {release}"\nconflict cuda\nset home {word}\n'
        f"setenv CUDA_HOME $home\nsetenv CUDA_PATH $home\n{paths}"
    )


def all_files(desired: Desired, host: Host) -> dict[str, str]:
    if not (is_wanted(desired) and (by_release := homes(desired, host))):
        return {}
    texts = {release: _modulefile(release, home) for release, home in by_release.items()}
    texts[".modulerc"] = f"module-version cuda/{default_release(desired, host)} default\n"
    is_debian = not {"debian", "ubuntu"}.isdisjoint([host.system.distribution, *host.system.like])
    return {
        f"{folder}/cuda/{name}": _header(desired) + text
        for folder in (_DEBIAN_FOLDERS if is_debian else ("/etc/modulefiles",))
        for name, text in texts.items()
    }


def failures(desired: Desired, host: Host) -> list[str]:
    """Return the problems that `module load cuda` has in a login shell, no matter who wrote the modulefiles."""
    modules, releases = host.read(Modules), homes(desired, host)
    if modules.has_command is None:
        raise Unobserved("the survey did not load the modules")
    if not modules.has_command:
        return ["a login shell has no `module` command"]
    found = []
    wanted = {f"cuda/{release}": release for release in releases} | {
        "cuda": str(default_release(desired, host))
    }
    for name, release in wanted.items():
        on_path, in_home = modules.loaded.get(name, (None, None))
        if on_path is None:
            found.append(f"`module load {name}` fails")
        elif on_path != release:
            found.append(f"`module load {name}` gives {f'nvcc {on_path}' if on_path else 'no nvcc'}")
        elif in_home != release:
            found.append(f"`module load {name}` does not set CUDA_HOME to CUDA {release}")
    return found


def changes(desired: Desired, host: Host) -> files.Wanted:
    """Return the modulefiles to write or remove.

    debuglab writes modulefiles only if the host's CUDA modules do not work. debuglab never overwrites a file that it
    did not write.
    """
    if not is_wanted(desired):
        # Remove only the modulefiles of the current cuda_toolkit_source. A run for a user's own conda folder must not
        # remove the modulefiles of the host's packages.
        with suppress(Unobserved):
            managed = host.read(Modules).own_headers if host.system.privileged else {}
            return {path: None for path, header in managed.items() if header == _header(desired)}
        return {}
    modules, wanted = host.read(Modules), all_files(desired, host)
    if not wanted:
        return {}
    stale = dict.fromkeys(path for path in modules.own_headers if path not in wanted)
    if not failures(desired, host):
        return stale
    unmanaged = modules.files.keys() - modules.own_headers.keys()
    digests = {path: row["sha256"] for path, row in modules.files.items()}
    return stale | {
        p: text for p, text in wanted.items() if p not in unmanaged and digests.get(p) != digest(text)
    }
