"""Choose the apt or dnf packages of the CUDA toolkit and of the debugging tools."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from ...core.desired import Desired
from ...core.errors import UserError
from ...core.host import Host
from ...core.specs import role_file
from ...core.tables import load_table
from ...core.version import Version
from ...platform.linux import files
from ...platform.linux.found_files import Symlink
from ...platform.linux.package_files import damaged_files, packages_with_faults
from ...platform.linux.packages import Compilers, Offer, Packages
from ...platform.linux.systems import find_platform, platform_of
from ...platform.linux.transaction import Request, Transaction, recorded_packages
from ..repositories import package_roles
from ..versions import Toolkits, limits_of, toolkit_in_use, tools_in_use, wanted_tools

PROFILE_FILE = "/etc/profile.d/debuglab-cuda.sh"
_NAMES = ["cuda-*", "nvidia-cuda-*", "nsight-*", "g++"]
_TOOLS = ("cuda-gdb", "compute-sanitizer", "ncu", "nsys")
_COMPILER = re.compile(r"g\+\+-([0-9]+)")


def from_packages(desired: Desired) -> bool:
    return bool(desired["cuda_toolkit_source"] == "packages")


def from_nvidia(desired: Desired) -> bool:
    return bool(desired["cuda_toolkit_repository"] == "nvidia")


def folder_of(release: Version) -> str:
    return f"/usr/local/cuda-{release}"


def package_names(desired: Desired, host: Host, part: str, release: Version) -> list[str]:
    """Return the package names for one part of the toolkit: nvcc, the libraries or a tool.

    The first package in the list contains the program.
    """
    dev = "dev" if platform_of(host).manager == "apt" else "devel"
    names = load_table("linux_packages")["toolkits"][desired["cuda_toolkit_repository"]][part]
    return [name.format(release=str(release).replace(".", "-"), dev=dev) for name in names]


def extra_releases(desired: Desired) -> list[Version]:
    return [Version.parse(text).release for text in desired["cuda_toolkit_extra_versions"]]


def default_release(desired: Desired, host: Host) -> Version | None:
    toolkit = toolkit_in_use(desired, host)
    return toolkit.version.release if toolkit and toolkit.version else None


def installed_releases(desired: Desired, host: Host) -> list[Version]:
    """Return the CUDA releases that the inventory wants and that have a working nvcc on the host."""
    found = {toolkit.version.release for toolkit in host.read(Toolkits).installed if toolkit.version}
    wanted = dict.fromkeys([default_release(desired, host), *extra_releases(desired)])
    return [release for release in wanted if release and release in found]


def parts_of(desired: Desired, host: Host, role: str) -> list[str]:
    if role == "nsight":
        return wanted_tools(desired, host)
    return ["nvcc", "libraries"] if desired["cuda_toolkit_libraries"] else ["nvcc"]


def lacking(desired: Desired, host: Host, role: str, releases: Sequence[Version]) -> list[str]:
    have = host.read(Packages).names
    names = (
        name
        for release in releases
        for part in parts_of(desired, host, role)
        for name in package_names(desired, host, part, release)
    )
    return [name for name in dict.fromkeys(names) if name not in have]


def needs_compiler(desired: Desired, host: Host) -> dict[str, int]:
    """Return the toolkit folders that have no supported g++, each with the newest g++ version that it supports."""
    compilers = host.read(Compilers)
    folders = {
        folder: compilers.toolkits.get(folder) for folder in map(folder_of, installed_releases(desired, host))
    }
    return {
        folder: row.newest
        for folder, row in folders.items()
        if row
        and row.newest
        and ((row.linked_major if row.linked else compilers.system) or row.newest + 1) > row.newest
    }


def _newest_compiler(names: set[str], limit: int) -> int | None:
    majors = (int(match[1]) for match in map(_COMPILER.fullmatch, names) if match)
    return max((major for major in majors if major <= limit), default=None)


def compiler_links(desired: Desired, host: Host) -> files.Wanted:
    """Return the gcc and g++ symlinks to create or remove in each toolkit's nvvm/bin folder.

    nvcc looks for its host compiler in nvvm/bin first. nvvm/bin is not on the PATH, so other programs are not
    affected.
    """
    programs = ("gcc", "g++")
    if not desired.wants("cuda_toolkit"):
        # Remove a link only if debuglab installed the toolkit that contains it, or the compiler that it points to.
        recorded = set(recorded_packages(host, "cuda_toolkit") or ())
        linked = [
            folder
            for folder, row in host.read(Compilers).toolkits.items()
            if row.linked
            and recorded
            & {f"g++-{row.linked_major}", "cuda-nvcc-" + folder.rpartition("-")[2].replace(".", "-")}
        ]
        return {f"{folder}/nvvm/bin/{program}": None for folder in linked for program in programs}
    return {
        f"{folder}/nvvm/bin/{program}": Symlink(f"/usr/bin/{program}-{major}")
        for folder, limit in needs_compiler(desired, host).items()
        if (major := _newest_compiler(host.read(Packages).names, limit))
        for program in programs
    }


def compiler_request(desired: Desired, host: Host) -> Request | None:
    have, system = host.read(Packages).names, host.read(Compilers).system
    needed = {
        folder: limit
        for folder, limit in needs_compiler(desired, host).items()
        if not _newest_compiler(have, limit)
    }
    usual = platform_of(host).compiler_package

    def choose(offers: Sequence[Offer]) -> Transaction:
        if system is None:
            return Transaction({usual: ""}, reinstall=[usual] if usual in have else [])
        install = {}
        for folder, limit in needed.items():
            if not (major := _newest_compiler({offer.name for offer in offers}, limit)):
                raise UserError(
                    f"{folder} supports gcc up to version {limit}, and no repository has such a gcc. "
                    "Choose a newer cuda_toolkit_version, or set cuda_toolkit_source: conda."
                )
            install[f"g++-{major}"] = ""
        return Transaction(install)

    return Request(["g++-*"], choose) if needed else None


def profile_files(desired: Desired, host: Host) -> files.Wanted:
    if not (desired.wants("cuda_toolkit") and from_nvidia(desired)):
        return {PROFILE_FILE: None}
    at_login = host.read(Compilers).at_login
    if at_login and at_login["release"] == str(default_release(desired, host)):
        return {}
    return {PROFILE_FILE: files.HEADER + role_file("cuda_toolkit", "debuglab-cuda.sh")}


def request(desired: Desired, host: Host, role: str) -> Request | None:
    if role not in package_roles(desired, host):
        return None
    release = default_release(desired, host)
    if (
        release
        and not lacking(desired, host, role, [release, *extra_releases(desired)])
        and not _damaged(desired, host, role, release)
    ):
        return None
    return Request(_NAMES, partial(_transaction, desired, host, role))


def toolkit_request(desired: Desired, host: Host) -> Request | None:
    if "cuda_toolkit" not in package_roles(desired, host):
        return None
    # Install the toolkit first. The supported compiler versions can be read only from an installed toolkit.
    return request(desired, host, "cuda_toolkit") or compiler_request(desired, host)


def _damaged(desired: Desired, host: Host, role: str, release: Version) -> list[str]:
    """Return the installed packages to reinstall, because their files are damaged or their program does not run."""
    if role == "nsight":
        tools = tools_in_use(desired, host)
        working = {name for name, tool in tools.items() if tool.version}
        # Only cuda-gdb has the toolkit's version number, so the other tools can't be compared with the release.
        if (debugger := tools.get("cuda-gdb")) and debugger.version and debugger.version.release < release:
            working.remove("cuda-gdb")
        broken = [(tool, release) for tool in wanted_tools(desired, host) if tool not in working]
    else:
        broken = [
            ("nvcc", other)
            for other in (release, *extra_releases(desired))
            if other not in installed_releases(desired, host)
        ]
    names = {package_names(desired, host, part, other)[0] for part, other in broken}
    return sorted({*(names & host.read(Packages).names), *damaged_parts(desired, host, role)})


def damaged_parts(desired: Desired, host: Host, role: str) -> dict[str, str]:
    """Return the role's packages that have missing or damaged files, each with a description of the damage.

    The debugging tools belong to the nsight role. All packages of a wanted CUDA release, except the debugging tools,
    belong to the cuda_toolkit role.
    """
    if not (faulty := packages_with_faults(host)):
        return {}
    releases = installed_releases(desired, host)

    def names_for(parts: Iterable[str]) -> set[str]:
        return {
            name
            for part in parts
            for release in releases
            for name in package_names(desired, host, part, release)
        }

    if role == "nsight":
        return damaged_files(host, names_for(parts_of(desired, host, role)))
    endings = tuple(f"-{release}".replace(".", "-") for release in releases)
    numbered = {name for name in faulty if name.endswith(endings)} - names_for(_TOOLS)
    return damaged_files(host, names_for(parts_of(desired, host, role)) | numbered)


def _transaction(desired: Desired, host: Host, role: str, offers: Sequence[Offer]) -> Transaction:
    available = _available_releases(desired, offers)
    release = default_release(desired, host) or _choose_release(desired, host, available)
    names = lacking(desired, host, role, [release, *extra_releases(desired)])
    if missing := [name for name in names if all(offer.name != name for offer in offers)]:
        raise UserError(
            f"No repository has {', '.join(missing)}. Available CUDA releases: "
            f"{', '.join(map(str, available)) or 'none'}."
        )
    return Transaction(dict.fromkeys(names, ""), reinstall=_damaged(desired, host, role, release))


def _available_releases(desired: Desired, offers: Sequence[Offer]) -> list[Version]:
    if from_nvidia(desired):
        texts = [
            match[1].replace("-", ".")
            for offer in offers
            if (match := re.fullmatch(r"cuda-nvcc-([0-9]+-[0-9]+)", offer.name))
        ]
    else:
        texts = [offer.version for offer in offers if offer.name == "nvidia-cuda-toolkit"]
    return sorted({version.release for version in map(Version.find, texts) if version})


def _choose_release(desired: Desired, host: Host, available: list[Version]) -> Version:
    wanted, limits, have = (
        desired.version("cuda_toolkit_version"),
        limits_of(desired, host),
        host.read(Packages).names,
    )
    exact = wanted is not None and len(wanted.parts) > 1
    matching = [
        release
        for release in available
        if (not wanted or release.matches(wanted.release))
        and not limits.objection(release)
        and (exact or not limits.is_newer_than_driver(release))
    ]
    if not matching:
        raise UserError(
            f"No repository has a CUDA {f'{wanted} ' if wanted else ''}that this host can run. "
            f"Available CUDA releases: {', '.join(map(str, available)) or 'none'}. For other releases, "
            "set cuda_toolkit_source: conda."
        )
    # Prefer a release whose nvcc package is installed, so that a damaged toolkit is repaired and not replaced.
    return max(
        matching, key=lambda release: (package_names(desired, host, "nvcc", release)[0] in have, release)
    )


def default_to_set(desired: Desired, host: Host) -> str | None:
    release, found = default_release(desired, host), host.read(Compilers)
    if (
        release
        and from_nvidia(desired)
        and found.default_is_alternative
        and found.default != folder_of(release)
    ):
        return folder_of(release) if folder_of(release) in found.toolkits else None
    return None


def has_tools_without_nvcc(desired: Desired, host: Host) -> bool:
    """Return True if the debugging tools' packages are installed, but their toolkit has no working nvcc.

    debuglab looks for the tools next to a working nvcc. If nvcc does not work, debuglab does not find the debugging
    tools even when they are installed.
    """
    release = desired.version("cuda_toolkit_version")
    if release is None or toolkit_in_use(desired, host) or not find_platform(host):
        return False
    return not lacking(desired, host, "nsight", [release.release])
