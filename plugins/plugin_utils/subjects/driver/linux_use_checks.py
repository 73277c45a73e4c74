"""Linux: whether an ordinary user can use the driver, now and after the next boot."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ....module_utils.causes import find_cause
from ...core.check import LINUX, REBOOT, Findings, blocked, check, drift_if, ok, unknown
from ...core.desired import Desired
from ...core.host import Host, SmiRun
from ...core.version import Version
from ...platform.linux.kernel import DriverFiles
from ...platform.linux.package_files import PackageFiles
from ...platform.linux.systems import is_machine
from .driver_change import damaged_packages, has_debugger_library
from .linux_package_checks import on_whole_driver

_NO_DEVICE = 100


@dataclass(frozen=True)
class CudaInit:
    PROBE: ClassVar[str] = "cuda_init"
    tried: bool
    user: str = ""
    rc: int | None = None
    output: str = ""
    timeout: float = 0
    starts_for_root: bool = False  # asked only if the user got no device

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(**raw)


@check(
    "driver.cuda_init",
    systems=LINUX,
    follows="nvidia_driver",
    why="nvidia-smi can answer while CUDA does not start: it needs neither libcuda, nvidia-uvm nor fabric manager.",
    remedy="Run a CUDA program as that user, and read the kernel's log for NVRM lines.",
)
def cuda_init(desired: Desired, host: Host) -> Findings:
    smi, expected = host.read(SmiRun).smi, "CUDA starts for an ordinary user"
    # Where nvidia-smi fails too, the driver's other checks say why.
    if not (smi and smi.gpus and CudaInit.PROBE in host.survey and (run := host.read(CudaInit)).tried):
        return
    answer = re.search(r"(?m)^returned ([0-9]+) ?(\w*)|^unloadable (.*)", run.output)
    if run.rc is None:
        remedy = "Turn persistence on, or raise verify_command_timeout. If it still hangs, reboot."
        yield unknown(expected, f"cuInit gave no answer in {run.timeout:g} s", remedy)
    elif answer is None and run.rc < 0:
        yield blocked(
            expected, f"libcuda crashes for {run.user} with signal {-run.rc}", "Reinstall the driver."
        )
    elif answer is None:
        yield unknown(expected, f"Python could not ask as {run.user}: {run.output.strip()[-200:]}")
    elif answer[3]:
        remedy = "Reinstall the driver's libraries, let every user read them, and run ldconfig."
        yield blocked(expected, f"{run.user} can't load libcuda: {answer[3]}", remedy)
    elif int(answer[1]) == 0:
        yield ok(expected, "cuInit succeeds")
    else:
        found = f"cuInit returned {answer[1]}{f' ({answer[2]})' if answer[2] else ''} for {run.user}"
        if int(answer[1]) == _NO_DEVICE:
            remedy = (
                "Let that user open /dev/nvidia*, or name in verify_user one who may. "
                "A GPU in MIG mode needs an instance."
            )
            yield blocked(
                expected, found, remedy, "nvidia-smi lists a GPU, and CUDA finds none that it may use."
            )
        else:
            cause = find_cause(found)
            yield blocked(expected, found, *((cause.remedy, cause.meaning) if cause else ()))


@check(
    "driver.files",
    role="nvidia_driver",
    systems=LINUX,
    why="A package counts as installed even when its files are gone, or only root can read them.",
)
@on_whole_driver
def driver_files(desired: Desired, host: Host, version: Version) -> Findings:
    if PackageFiles.PROBE in host.survey and has_debugger_library(host, version):
        faults = list(damaged_packages(host).values())
        yield drift_if(faults, "the driver's programs and libraries, for every user", "all there")


@check(
    "driver.may_load",
    needs="nvidia_driver",
    systems=LINUX,
    stops=("nvidia_driver", REBOOT),
    why="The module that is loaded goes on working, so this shows only when the GPUs are gone after a boot.",
    remedy="Take that line out, and rebuild the initramfs.",
)
def may_load(desired: Desired, host: Host) -> Findings:
    if not is_machine(host):
        return
    expected, found = "nothing that keeps NVIDIA's modules from loading", host.read(DriverFiles)
    modules = ("nvidia", "nvidia_uvm", "nvidia_current", "nvidia_current_uvm", "nvidia_current_open")
    lines = [line for module in modules for line in found.forbidding(module)]
    phrases = [f"{line.file} has `{' '.join(line.words)}`" for line in lines]
    yield blocked(expected, "; ".join(phrases)) if lines else ok(expected, "nothing")
