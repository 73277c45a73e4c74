"""What has changed since this boot, bears on the GPUs, and is judged by no other check."""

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
# Where our service does the same work, it does no harm if NVIDIA's does nothing.
_REPLACED_BY = {
    "nvidia-persistenced.service": "debuglab-gpu-modes.service",
    "nvidia-cdi-refresh.service": "debuglab-cdi.service",
}
_FOR_DISPLAYS = re.compile(r"nvidia[-_](drm|modeset)\.")
_AGAINST_NOUVEAU = re.compile(r"nouveau\.modeset=0|[\w.]*blacklist=(?!.*nvidia(?!fb)).*")


def of_units_and_scripts(desired: Desired, host: Host) -> Iterator[str]:
    states = host.read(Units).states
    # The checks of our own units name such a drop-in.
    named = {
        file for name, state in states.items() if name.startswith("debuglab-") for file in state.disabled_by
    }
    spare = {
        theirs
        for theirs, ours in _REPLACED_BY.items()
        if ours in states and states[ours].enabled == "enabled"
    }
    spare -= {"nvidia-persistenced.service"} if desired["nvidia_driver_persistenced"] else set()
    for found in host.read(Boot).files:
        if found.unit in spare and not found.names_driver:
            continue
        if found.role == "missing program":
            yield f"{found.file}, which {found.unit} runs, is missing"
        elif found.role != "modprobe" and found.is_untried and found.file not in named:
            yield f"{found.file} has changed"
    if all(gpu.compute_mode != "prohibited" for gpu in host.gpus):
        yield from (
            f"{job} prohibits CUDA on a GPU, which was undone by hand"
            for job in host.read(Boot).about("prohibited")
        )


def _is_in_doubt(line: ModprobeLine, found: DriverFiles) -> bool:
    """For a line other than the main module's options."""
    verb, module = line.words[0], line.words[1].replace("-", "_")
    if module.startswith(("vfio", "pci")):
        return True
    is_main_option = verb == "options" and module.replace("_", "-") in MODULE_NAMES
    is_harmless = verb == "softdep" and "pre:" not in line.words
    return module in NEEDED_MODULES and not (
        is_main_option or is_harmless or line in found.forbidding_the_driver
    )


def of_modprobe(desired: Desired, host: Host) -> Iterator[str]:
    found, boot = host.read(DriverFiles), host.read(Boot)
    untried = {file.file for file in boot.files if file.is_untried}
    yield from (str(line) for line in found.modprobe if line.file in untried and _is_in_doubt(line, found))
    asked = desired["nvidia_driver_module_options"] if desired.wants("nvidia_driver") else ()
    judged = {*_JUDGED_OPTIONS, *(option.partition("=")[0] for option in asked)}
    for name, (line, value) in {name: (line, value) for line, name, value in found.options}.items():
        if line.file in untried and name not in judged and not found.is_loaded_with(name, value):
            yield f"{line.file} sets {name}{f'={value}' if value else ''}"


def of_the_command_line(desired: Desired, host: Host) -> Iterator[str]:
    boot, release = host.read(Boot), host.read(Kernels).next.release
    settings = [line for line in boot.command_lines if not line.image]
    entry = next((line for line in boot.command_lines if line.image.endswith(release)), None)
    changed = [line for line in (*filter(None, [entry]), *settings) if line.changed]
    added = {word: line.file for line in changed for word in line.words if word not in boot.running_words}
    for word, file in added.items():
        if not (_FOR_DISPLAYS.match(word) or _AGAINST_NOUVEAU.fullmatch(word)):
            yield f"{file} adds `{word}` to the kernel's command line"
    deciding = [entry] if entry and not entry.has_variable else [*filter(None, [entry]), *settings]
    file = next((line.file for line in deciding if line.changed), "")
    has_other_ban = any(line.written is not None for line in NOUVEAU.lines(host))
    for word in boot.running_words if file else ():
        is_needless = _FOR_DISPLAYS.match(word) or (has_other_ban and _AGAINST_NOUVEAU.fullmatch(word))
        # Without the boot entry, any other word may come from a place that we don't read.
        is_lost = (entry or "nouveau" in word or "nvidia" in word) and not any(
            word in d.words for d in deciding
        )
        if is_lost and not is_needless:
            yield f"{file} drops `{word}` from the kernel's command line"
