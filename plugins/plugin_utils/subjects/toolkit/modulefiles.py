"""A modulefile for each release, in the Tcl that Lmod and Environment Modules both read."""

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

# On Debian and Ubuntu the two programs search no folder in common.
_DEBIANS_FOLDERS = ("/etc/lmod/modules", "/etc/environment-modules/modules")


@dataclass(frozen=True)
class Modules:
    PROBE: ClassVar[str] = "modules"
    # All that are where ours go, whoever wrote them: each one's sha256, and its header if that is ours.
    files: Mapping[str, Mapping[str, str]]
    has_command: bool | None = None  # whether a login shell has `module`; None if none was asked
    # For each module that loads: the releases of the nvcc on the PATH, and of the one in CUDA_HOME.
    loaded: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def ours(self) -> dict[str, str]:
        """Each one's header."""
        return {path: row["header"] for path, row in self.files.items() if row["header"]}


def is_wanted(desired: Desired) -> bool:
    return desired.wants("cuda_toolkit") and bool(desired["cuda_toolkit_modules"])


def homes(desired: Desired, host: Host) -> dict[str, str]:
    """CUDA_HOME by release. One that is no longer listed keeps its module for as long as it is installed."""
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
    # The system's own toolkit is found without them, and they would hide the user's other modules.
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
        for folder in (_DEBIANS_FOLDERS if is_debian else ("/etc/modulefiles",))
        for name, text in texts.items()
    }


def failures(desired: Desired, host: Host) -> list[str]:
    """What a login shell gets wrong, whoever wrote the modules."""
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
    """Ours are written only where the host's modules do not work, and never over somebody else's file."""
    if not is_wanted(desired):
        # Somebody's own conda folder has no say in the modules of the host's packages.
        with suppress(Unobserved):
            ours = host.read(Modules).ours if host.system.privileged else {}
            return {path: None for path, header in ours.items() if header == _header(desired)}
        return {}
    modules, wanted = host.read(Modules), all_files(desired, host)
    if not wanted:
        return {}
    stale = dict.fromkeys(path for path in modules.ours if path not in wanted)
    if not failures(desired, host):
        return stale
    theirs = modules.files.keys() - modules.ours.keys()
    digests = {path: row["sha256"] for path, row in modules.files.items()}
    return stale | {
        p: text for p, text in wanted.items() if p not in theirs and digests.get(p) != digest(text)
    }
