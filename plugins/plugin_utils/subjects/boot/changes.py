"""Find changes made since the last boot that can affect the GPUs and that no other check covers."""

import re
from collections.abc import Iterator

from ...core.desired import Desired
from ...core.host import Host
from ...platform.linux.kernel import MODULE_NAMES, NEEDED_MODULES, DriverFiles, Kernels, ModprobeLine
from ...platform.linux.unit import Units
from ..driver import NOUVEAU
from .evidence import Boot

DEVICE_OPTIONS = ("NVreg_DeviceFileMode", "NVreg_DeviceFileUID", "NVreg_DeviceFileGID")
_JUDGED_OPTIONS = (*DEVICE_OPTIONS, "NVreg_RestrictProfilingToAdminUsers")
# If debuglab's service (the value) does the same work, it does not matter whether NVIDIA's service (the key) works.
_REPLACED_BY = {
    "nvidia-persistenced.service": "debuglab-gpu-modes.service",
    "nvidia-cdi-refresh.service": "debuglab-cdi.service",
}
_DISPLAY_PARAMETER = re.compile(r"nvidia[-_](drm|modeset)\.")
_DISABLES_NOUVEAU = re.compile(r"nouveau\.modeset=0|[\w.]*blacklist=(?!.*nvidia(?!fb)).*")


def in_units_and_scripts(desired: Desired, host: Host) -> Iterator[str]:
    states = host.read(Units).states
    # Skip the drop-in files that disable a debuglab unit, because the check of that unit reports them.
    named = {
        file for name, state in states.items() if name.startswith("debuglab-") for file in state.disabled_by
    }
    replaced_units = {
        theirs
        for theirs, ours in _REPLACED_BY.items()
        if ours in states and states[ours].enabled == "enabled"
    }
    replaced_units -= {"nvidia-persistenced.service"} if desired["nvidia_driver_persistenced"] else set()
    for found in host.read(Boot).files:
        if found.unit in replaced_units and not found.names_driver:
            continue
        if found.role == "missing program":
            yield f"{found.file}, which {found.unit} runs, is missing"
        elif found.role != "modprobe" and found.is_untested and found.file not in named:
            yield f"{found.file} has changed"
    if all(gpu.compute_mode != "prohibited" for gpu in host.gpus):
        yield from (
            f"{job} prohibits CUDA on a GPU, which was undone by hand"
            for job in host.read(Boot).jobs_for_topic("prohibited")
        )


def _may_break_driver(line: ModprobeLine, found: DriverFiles) -> bool:
    """Return True if this modprobe.d line might stop the NVIDIA driver from working after a boot.

    The options of the main nvidia module, and lines that certainly block the driver, are checked elsewhere.
    """
    verb, module = line.words[0], line.words[1].replace("-", "_")
    if module.startswith(("vfio", "pci")):
        return True
    is_main_option = verb == "options" and module.replace("_", "-") in MODULE_NAMES
    is_harmless = verb == "softdep" and "pre:" not in line.words
    return module in NEEDED_MODULES and not (
        is_main_option or is_harmless or line in found.lines_blocking_driver
    )


def in_modprobe(desired: Desired, host: Host) -> Iterator[str]:
    found, boot = host.read(DriverFiles), host.read(Boot)
    untested = {file.file for file in boot.files if file.is_untested}
    yield from (
        str(line) for line in found.modprobe if line.file in untested and _may_break_driver(line, found)
    )
    asked = desired["nvidia_driver_module_options"] if desired.wants("nvidia_driver") else ()
    judged = {*_JUDGED_OPTIONS, *(option.partition("=")[0] for option in asked)}
    for name, (line, value) in {name: (line, value) for line, name, value in found.options}.items():
        if line.file in untested and name not in judged and not found.is_loaded_with(name, value):
            yield f"{line.file} sets {name}{f'={value}' if value else ''}"


def in_kernel_command_line(desired: Desired, host: Host) -> Iterator[str]:
    boot, release = host.read(Boot), host.read(Kernels).next.release
    settings = [line for line in boot.command_lines if not line.image]
    entry = next((line for line in boot.command_lines if line.image.endswith(release)), None)
    changed = [line for line in (*filter(None, [entry]), *settings) if line.changed]
    added = {word: line.file for line in changed for word in line.words if word not in boot.running_words}
    for word, file in added.items():
        if not (_DISPLAY_PARAMETER.match(word) or _DISABLES_NOUVEAU.fullmatch(word)):
            yield f"{file} adds `{word}` to the kernel's command line"
    deciding = [entry] if entry and not entry.has_variable else [*filter(None, [entry]), *settings]
    file = next((line.file for line in deciding if line.changed), "")
    is_blacklisted_elsewhere = any(line.written is not None for line in NOUVEAU.lines(host))
    for word in boot.running_words if file else ():
        is_needless = _DISPLAY_PARAMETER.match(word) or (
            is_blacklisted_elsewhere and _DISABLES_NOUVEAU.fullmatch(word)
        )
        # If the boot entry was not found, a parameter may come from a file that the survey does not read. In that
        # case, report only the parameters for nvidia and nouveau as dropped.
        is_lost = (entry or "nouveau" in word or "nvidia" in word) and not any(
            word in d.words for d in deciding
        )
        if is_lost and not is_needless:
            yield f"{file} drops `{word}` from the kernel's command line"
