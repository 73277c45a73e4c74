"""Check that a Windows host is supported, that its variables are valid, and that the wanted versions are compatible."""

from ...core.check import EVERYTHING, Findings, blocked, ok
from ...core.desired import Desired
from ...core.host import Host
from ...core.version import Version
from ...platform.windows.checks import windows_check
from .windows_stack import stack_of, suggest_fix

_CHECKSUMS = [
    f"{prefix}_checksum" for prefix in ("visual_studio", "nvidia_driver", "cuda_toolkit", "nsight_vse")
]
_LIMITS = {
    "tdr_delay": 86400,
    "tdr_ddi_delay": 86400,
    "nsight_monitor_port": 65535,
    "debuglab_installer_timeout": 86400,
}


@windows_check(
    "windows.supported",
    stops=(EVERYTHING,),
    why="The installers that debuglab runs support only Windows 10, Windows 11 and Windows Server on x86-64.",
    remedy="Remove this host from the inventory.",
)
def supported(desired: Desired, host: Host) -> Findings:
    system, expected = host.system, "Windows 10 or newer on AMD64, and valid variables"
    checksums = {name: desired[name].lower().removeprefix("sha256:") for name in _CHECKSUMS if desired[name]}
    if (system.version or Version.parse("0")).major < 10 or system.machine != "AMD64":
        yield blocked(expected, f"Windows {system.version} on {system.machine}")
    elif bad := [
        name for name, digits in checksums.items() if len(digits) != 64 or digits.strip("0123456789abcdef")
    ]:
        why = "An installer's checksum must be the SHA-256 of the file."
        yield blocked(
            expected,
            f"{bad[0]} is not 64 hexadecimal digits",
            "Compute the checksum with Get-FileHash or sha256sum.",
            why,
        )
    elif out_of_range := [
        name
        for name, maximum in _LIMITS.items()
        if desired[name] is not None and not 0 < desired[name] <= maximum
    ]:
        remedy = f"Set {out_of_range[0]} to a value from 1 to {_LIMITS[out_of_range[0]]}."
        yield blocked(
            expected,
            f"{out_of_range[0]} is {desired[out_of_range[0]]}",
            remedy,
            f"The value of {out_of_range[0]} is outside the valid range.",
        )
    else:
        yield ok(expected, f"Windows {system.version}")


@windows_check(
    "windows.versions",
    stops=(EVERYTHING,),
    why="Each nvcc supports only some MSVC versions. Each Nsight VSE supports only some Visual Studio "
    "versions, and new releases can't debug on another machine.",
    remedy="Leave cuda_toolkit_version and visual_studio_version unset, so that debuglab chooses compatible "
    "versions.",
)
def versions(desired: Desired, host: Host) -> Findings:
    if not (desired.wants("cuda_toolkit") or desired.wants("nsight")):
        return
    stack, expected = stack_of(desired, host), "a toolkit, Visual Studio and Nsight that work together"
    parts = {
        "CUDA": stack.toolkit,
        "Visual Studio": stack.studio and stack.studio.year,
        "Nsight VSE": stack.nsight,
    }
    if stack.objection:
        yield blocked(expected, stack.objection, suggest_fix(desired, host))
    elif any(parts.values()):
        yield ok(expected, ", ".join(f"{name} {version}" for name, version in parts.items() if version))
