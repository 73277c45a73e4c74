"""Work out which repositories the roles need, and which files add them to apt or dnf."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ...core.desired import Desired
from ...core.host import Host, cached_per_host
from ...core.tables import load_table
from ...platform.linux import files
from ...platform.linux.found_files import Files
from ...platform.linux.packages import Packages, Repositories, Repository, core_packages
from ...platform.linux.systems import platform_of
from ...platform.linux.transaction import Request, recorded_packages
from .origin import (
    PACKAGE_ROLES,
    driver_source,
    nvidia_repositories,
    origins,
    package_roles,
    trusted_fingerprint,
)

AUTHORITIES_FILE = "/etc/debuglab/authorities.pem"
_APT_KEY = "/usr/share/keyrings/cuda-archive-keyring.gpg"
_DNF_KEY = "/etc/pki/rpm-gpg/RPM-GPG-KEY-debuglab-nvidia"
_COMPONENTS_FILE = "/etc/apt/sources.list.d/debuglab-components.list"
# apt must read this file before our version pin, which would allow NVIDIA's build of the pinned version.
_KEEP_OUT_FILE = "/etc/apt/preferences.d/debuglab-archive-driver-only"
_TRUST_FILE = "/etc/apt/apt.conf.d/90debuglab-authorities"
# For each package, apt uses the first entry that matches it.
_KEEP_OUT = f"""{files.HEADER}Package: *nvidia-container* nvidia-docker* nvidia-gds* nvidia-fs*
Pin: release l=NVIDIA CUDA
Pin-Priority: 600

Package: *nvidia* cuda-drivers* libcuda1 libcudadebugger1 libnvcuvid1 libnvoptix1 libxnvctrl* dkms
Pin: release l=NVIDIA CUDA
Pin-Priority: -1
"""
_DNF_KEEP_OUT = (
    "excludepkgs=nvidia-driver*,nvidia-open*,nvidia-kmod*,kmod-nvidia*,cuda-drivers*,"
    "nvidia-settings,nvidia-modprobe,nvidia-persistenced\n"
)


@dataclass
class Sources:
    """The repository settings that are passed to the package_change module, and the repositories' problems.

    A role repairs the `faults`; a person must resolve the `conflicts`.
    """

    url: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    signing: dict[str, str] | None = None
    discard: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)


def repository_owner(desired: Desired, host: Host) -> str | None:
    """Return the first role that needs the repositories.

    The returned role reports and repairs the repositories' faults for all roles.
    """
    return next(iter(package_roles(desired, host)), None)


def _repository_of(role: str, desired: Desired, host: Host) -> str:
    if role == "nvidia_driver":
        return driver_source(desired, host)
    return "nvidia" if role == "gpu_containers" else str(desired["cuda_toolkit_repository"])


@cached_per_host
def sources(desired: Desired, host: Host) -> Sources:
    roles, result = package_roles(desired, host), Sources()
    needed = {_repository_of(role, desired, host) for role in roles}
    # JetPack's own repository has the toolkit for a Jetson.
    if "nvidia" in needed and host.system.environment != "jetson":
        has_its_driver = (
            driver_source(desired, host) == "nvidia"
            if "nvidia_driver" in roles
            else "nvidia" in origins(desired, host)
        )
        _add_nvidia(result, desired, host, keep_driver_out=not has_its_driver)
    if "distribution" in needed:
        _add_own(result, host, _COMPONENTS_FILE, _components(host, platform_of(host).components))
    elif "nvidia_driver" in roles and platform_of(host).family == "debian":
        # NVIDIA's guide asks for `contrib`. No driver is known to need it, so a host without it has no fault.
        text = _components(host, ["contrib"])
        if text and _COMPONENTS_FILE not in host.read(Files).contents:
            result.files[_COMPONENTS_FILE] = text
    return result


def addresses_in_use(desired: Desired, host: Host) -> set[str]:
    """Return the URLs of the host's repositories that the checks read."""
    needed = {_repository_of(role, desired, host) for role in package_roles(desired, host)}
    enabled = host.read(Repositories).enabled if "distribution" in needed else ()
    return {entry.url for entry in (*nvidia_repositories(host), *enabled)}


def sources_for(desired: Desired, host: Host, role: str) -> Sources:
    return sources(desired, host) if role in package_roles(desired, host) else Sources()


def packages_are_due(
    desired: Desired, host: Host, role: str, request: Callable[[Desired, Host], Request | None]
) -> bool:
    if not desired.wants(role):
        return recorded_packages(host, role) is not None
    return bool(request(desired, host) or sources_for(desired, host, role).faults)


def _add_nvidia(result: Sources, desired: Desired, host: Host, keep_driver_out: bool) -> None:
    platform, fingerprint = platform_of(host), trusted_fingerprint(desired, host)
    base = desired["debuglab_nvidia_mirror"] or load_table("linux_systems")["repositories"]
    url = result.url = f"{base.rstrip('/')}/{platform.repository}/{platform.architecture}"
    name, private_ca = (
        f"cuda-{platform.repository}-{platform.architecture}",
        bool(desired["debuglab_ca_file"]),
    )
    # These are the paths in NVIDIA's instructions, so a person who follows those later adds no second entry.
    if platform.manager == "apt":
        path, key = f"/etc/apt/sources.list.d/{name}.list", _APT_KEY
        text = f"deb [signed-by={key}] {url}/ /\n"
        trust = f'Acquire::https::{urlsplit(url).hostname}::CaInfo "{AUTHORITIES_FILE}";\n'
        _add_own(result, host, _TRUST_FILE, trust if private_ca else None)
        # A missing pin is a fault only if NVIDIA's packages could replace an installed driver.
        at_risk = [package for package in core_packages(host) if not package.held]
        if keep_driver_out and not at_risk and "nvidia_driver" not in package_roles(desired, host):
            result.files[_KEEP_OUT_FILE] = _KEEP_OUT
        else:
            _add_own(result, host, _KEEP_OUT_FILE, _KEEP_OUT if keep_driver_out else None)
    else:
        path, key = f"/etc/yum.repos.d/cuda-{platform.repository}.repo", _DNF_KEY
        text = f"{files.HEADER}[{name}]\nname={name}\nbaseurl={url}\nenabled=1\ngpgcheck=1\ngpgkey=file://{key}\nmodule_hotfixes=1\n"
        text += (f"sslcacert={AUTHORITIES_FILE}\n" if private_ca else "") + (
            _DNF_KEEP_OUT if keep_driver_out else ""
        )

    entries = nvidia_repositories(host)
    others = [entry for entry in entries if entry.file != path]
    complaints = [complaint for entry in entries if (complaint := _complaint(entry, url, fingerprint))]
    if others and (len(entries) > 1 or complaints):
        doubled = f"it is listed in {' and '.join(entry.file for entry in entries)}"
        result.conflicts.append(doubled if len(entries) > 1 else complaints[0])
    elif not others:
        ours = host.read(Files).text(path)
        if ours.startswith(files.HEADER) and ours != text:
            complaints.append(f"{path} is different")
        if complaints or len(entries) != 1:
            if entries or not _was_built_by_others(host):
                found = f"{path} lists it twice" if entries else "no enabled source leads to it"
                result.faults += complaints[:1] or [found]
            result.files[path] = text
        # If the entry names the key by a URL, dnf downloads the key itself.
        if path in result.files or entries[0].key.endswith(key):
            result.signing = {"url": f"{url}/{platform.key_file}", "fingerprint": fingerprint, "path": key}


def _was_built_by_others(host: Host) -> bool:
    """Return True if the host has driver or nvcc packages, and debuglab has no record of installing any packages.

    On a host that was set up without debuglab, debuglab adds a missing repository only when it needs the repository.
    """
    has_packages = core_packages(host) or any(
        name.startswith("cuda-nvcc-") for name in host.read(Packages).names
    )
    return bool(has_packages) and all(recorded_packages(host, role) is None for role in PACKAGE_ROLES)


def _complaint(entry: Repository, url: str, fingerprint: str) -> str | None:
    if "$" not in entry.url and entry.url != url:
        return f"{entry.file} points to {entry.url}"
    if entry.unchecked:
        return f"{entry.file} turns off the check of signatures"
    if entry.fingerprints is not None and not any(
        found.endswith(fingerprint) for found in entry.fingerprints
    ):
        keys = ", ".join(found[-8:] for found in entry.fingerprints)
        return f"{entry.key} holds {f'the stale key {keys}' if keys else 'no key'}"
    return None


def _add_own(result: Sources, host: Host, path: str, text: str | None) -> None:
    result.faults += files.faults({path: text}, host)
    if text is not None:
        result.files[path] = text
    elif path in host.read(Files).contents:
        result.discard.append(path)


def _components(host: Host, wanted: Sequence[str]) -> str | None:
    """Return apt source lines that add the missing components to each of the distribution's sources."""
    theirs = [entry for entry in host.read(Repositories).enabled if entry.file != _COMPONENTS_FILE]
    lines = set()
    for entry in theirs:
        is_of_the_system = re.fullmatch(r"|/usr/share/keyrings/(debian|ubuntu)-archive[\w.-]*", entry.key)
        if (
            "main" in entry.components
            and is_of_the_system
            and re.fullmatch(rf"{host.system.codename}(-updates|-security)?", entry.suite)
        ):
            have = {name for other in theirs if other.suite == entry.suite for name in other.components}
            if lacking := [name for name in wanted if name not in have]:
                option = f"[signed-by={entry.key}] " if entry.key else ""
                lines.add(f"deb {option}{entry.url} {entry.suite} {' '.join(lacking)}\n")
    return files.HEADER + "".join(sorted(lines)) if lines else None
