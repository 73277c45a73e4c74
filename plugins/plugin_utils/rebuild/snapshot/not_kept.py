"""List the settings that debuglab found on a host and that a rebuild from the snapshot will not restore.

To compute the list, start with all settings that debuglab found on the host. Subtract the settings that a package
installed, and the settings that the roles would write on a wiped host with the snapshot's variables.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from posixpath import basename
from typing import Any

from ...core.desired import Desired
from ...core.finding import Status
from ...core.host import Host, Unobserved
from ...core.subject import Variables
from ...platform.linux.holds import Holds
from ...platform.linux.kernel import MODULE_NAMES, DriverFiles
from ...platform.linux.packages import Packages, core_packages
from ...platform.linux.setting import Setting
from ...platform.linux.sysctl import KernelSettings
from ...platform.linux.systems import is_machine
from ...subjects.access.linux import SETTINGS as ACCESS_SETTINGS
from ...subjects.boot.evidence import Boot
from ...subjects.driver.driver_settings import SETTINGS as DRIVER_SETTINGS
from ...subjects.registry import BY_ROLE, all_checks
from ...subjects.versions import Toolkits
from .describe import role_of

_ROLES_SETTINGS: tuple[Setting[Any], ...] = (*DRIVER_SETTINGS, *ACCESS_SETTINGS)


@dataclass(frozen=True)
class Seen:
    """One setting on a Linux host."""

    sentence: str
    file: str = ""  # The file that holds the setting, if there is one.
    line: str = ""  # The setting as a role would write it, if a role can.


def not_kept(desired: Desired, host: Host, surveyed: Variables, packaged_files: Collection[str]) -> list[str]:
    """Return one sentence for each setting or program on the host that a rebuild will not restore.

    `desired` is the state that the snapshot (the generated inventory) asks for, and `surveyed` has the variables that
    debuglab derived from the host's data.
    """
    sentences = list(_of_unmanaged_roles(desired, surveyed))
    if host.family == "windows":
        sentences += _windows_permissions(desired, host, surveyed)
    else:
        written = _lines_that_roles_write(desired)
        sentences += [
            seen.sentence
            for seen in settings_on(host)
            if seen.file not in packaged_files and seen.line not in written
        ]
    with suppress(Unobserved):
        sentences += _software_that_no_role_installs(desired, host)
    return list(dict.fromkeys(sentences))


def settings_on(host: Host) -> list[Seen]:
    """Return each GPU-related setting that debuglab found on a Linux host, whoever made it."""
    found: list[Seen] = []
    for read in (_modprobe_lines, _kernel_limits, _boot_settings, _package_pins):
        with suppress(Unobserved):
            found += read(host)
    return found


def _lines_that_roles_write(desired: Desired) -> set[str]:
    texts = (
        text for setting in _ROLES_SETTINGS for text in setting.own_files(setting.wanted_by(desired)).values()
    )
    lines = (line for text in texts if isinstance(text, str) for line in text.splitlines())
    return {single for line in lines for single in _one_option_each(line.split())}


def _one_option_each(words: Sequence[str]) -> list[str]:
    """Split a line that has several module options. Debian's other names for the module become `nvidia`."""
    if words[0] != "options":
        return [" ".join(words)]
    module = "nvidia" if words[1].replace("_", "-") in MODULE_NAMES else words[1]
    return [f"options {module} {option}".replace('"', "") for option in words[2:]]


def _modprobe_lines(host: Host) -> Iterator[Seen]:
    for line in host.read(DriverFiles).modprobe:
        for single in _one_option_each(line.words):
            yield Seen(f"`{single}` is set in {line.file}.", line.file, single)


def _kernel_limits(host: Host) -> Iterator[Seen]:
    for name, setting in host.read(KernelSettings).settings.items():
        for file, value in setting.assigned[-1:]:
            yield Seen(f"`{name} = {value}` is set in {file}.", file, f"{name} = {value}")


def _boot_settings(host: Host) -> Iterator[Seen]:
    boot = host.read(Boot)
    for entry in boot.files:
        if entry.role == "job" and not basename(entry.file).startswith("debuglab-"):
            reader = f"by {entry.unit} " if entry.unit and entry.unit != basename(entry.file) else ""
            yield Seen(
                f"{entry.file} is used {reader}at boot, and may change the GPUs' settings.", entry.file
            )
    for word in boot.running_words:
        # These are already among the modprobe lines.
        if not re.match(r"(nvidia|nouveau)\.|modprobe\.blacklist=|module_blacklist=", word):
            yield Seen(f"`{word}` is set in the kernel's command line.")


def _package_pins(host: Host) -> Iterator[Seen]:
    if held := [
        package.name for package in host.read(Packages).installed if package.held and not package.driver
    ]:
        yield Seen(f"The package manager holds these packages at their version: {', '.join(held)}.")
    holds = host.read(Holds)
    for file in holds.pins:
        yield Seen(f"{file} pins the versions of NVIDIA's or the kernel's packages.", file)
    if holds.excluded:
        yield Seen(f"/etc/dnf/dnf.conf excludes these packages: {', '.join(holds.excluded)}.")


def _software_that_no_role_installs(desired: Desired, host: Host) -> Iterator[str]:
    if (
        host.family == "linux"
        and is_machine(host)
        and host.gpus_seen
        and not desired.manages("nvidia_driver")
    ):
        origin = "NVIDIA's runfile" if host.read(DriverFiles).runfile else "files that no package owns"
        origin = "packages" if core_packages(host) and not host.read(DriverFiles).runfile else origin
        yield (
            f"Driver {host.smi.driver_version} was installed from {origin}, and the snapshot does not manage it. "
            "To give a wiped host the driver from packages, set nvidia_driver_managed: true."
        )
    is_installed = desired.wants("cuda_toolkit") and desired["cuda_toolkit_source"] == "packages"
    releases = (
        [desired["cuda_toolkit_version"], *desired["cuda_toolkit_extra_versions"]] if is_installed else []
    )
    for toolkit in host.read(Toolkits).installed:
        if toolkit.version and str(toolkit.version.release) not in releases:
            yield f"CUDA {toolkit.version.release} is installed in {toolkit.path}, and no role will install it."


def _of_unmanaged_roles(desired: Desired, surveyed: Variables) -> Iterator[str]:
    """Yield a sentence for each unmanaged role, with the role's variables that the generated inventory omits."""
    for role in BY_ROLE:
        dropped = [
            f"{name}: {json.dumps(value)}"
            for name, value in surveyed.items()
            if role_of(name) == role and value and value != desired[name] and name != f"{role}_managed"
        ]
        if dropped and not desired.manages(role):
            yield f"The {role} role is not managed, so these values are left out: {', '.join(dropped)}."


def _windows_permissions(desired: Desired, host: Host, surveyed: Variables) -> Iterator[str]:
    """Yield a sentence for each Windows setting that is already set up for debugging, but whose role is unmanaged."""
    for check in all_checks():
        if not (check.role and surveyed.get(f"{check.role}_managed")) or desired.manages(check.role):
            continue
        managed = replace(desired, values={**desired.values, f"{check.role}_managed": True})
        for finding in check.run(managed, host) if check.applies(managed, host) else ():
            if finding.status is Status.OK:
                yield f"The {check.role} role is not managed, so this setting is left out: {finding.expected}."
