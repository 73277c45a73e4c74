"""Check whether kernels can be debugged on this machine, for `debuglab doctor` without a path."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.desired import Desired
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Finding, Status
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host, Unobserved
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.conda.request import requested_tools
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge, survey_request
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions.evidence import CondaFolder
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions.selection import (
    toolkit_in_use,
    tools_in_use,
)

from .diagnosis import Diagnosis, Examination
from .host_state.gpus import examine_gpus
from .no_inventory import desired_without_inventory


def examine_this_machine() -> Examination:
    if sys.platform == "win32":
        from .windows_machine import examine_windows

        return examine_windows()
    desired, host = survey_this_machine()
    examination = examine_host(desired, host)
    with suppress(Unobserved):
        examination.notes += _others_on_the_path(desired, host)
    return examination


def toolkit_on_the_path() -> Path | None:
    """Return the folder of the toolkit that a build would use.

    Skip an nvcc that links to a compiler cache, such as ccache.
    """
    found = (shutil.which("nvcc", path=folder) for folder in os.get_exec_path())
    compilers = (Path(path).resolve() for path in found if path)
    return next((nvcc.parent.parent for nvcc in compilers if nvcc.match("bin/nvcc")), None)


def _others_on_the_path(desired: Desired, host: Host) -> Iterator[str]:
    for name, tool in tools_in_use(desired, host).items():
        typed = shutil.which(name) if name in ("nvcc", "cuda-gdb") else None
        if typed and not Path(typed).samefile(tool.path):
            yield f"debuglab checked {tool.path}, but the {name} on your PATH is {typed}."


def survey_this_machine() -> tuple[Desired, Host]:
    from ansible_collections.debuglab.cuda.plugins.module_utils.survey import survey

    __, options = survey_request(desired_without_inventory(), "linux")
    if toolkit := toolkit_on_the_path():
        options["toolkit_path"] = str(toolkit)
    host = Host(survey({**options, "skip": [name for name in options["skip"] if name != "conda_folder"]}))
    return as_installed(host), host


def as_installed(host: Host) -> Desired:
    """Return a desired state that selects the tools that debuglab's `local` profile installed, or else the machine's
    own tools.
    """
    with suppress(Unobserved):
        if (folder := host.read(CondaFolder)).state == "complete":
            tools = requested_tools(folder)
            return desired_without_inventory(
                cuda_toolkit_source="conda" if "nvcc" in tools else "existing",
                nsight_source="conda",
                nsight_tools=["cuda-gdb", *tools],
            )
    return desired_without_inventory()


def examine_host(
    desired: Desired, host: Host, with_command: Callable[[Finding], Finding] = lambda finding: finding
) -> Examination:
    """Run the audit's checks on the host.

    If debuglab has not yet tested a breakpoint on the host, add a note and not a finding, because
    `debuglab doctor` itself runs nothing on a GPU.
    """
    examination = Examination()
    findings = judge(desired, host).findings
    with suppress(Unobserved):
        gpus = examine_gpus(host)
        examination.details = gpus.details
        if not host.gpus and not any(finding.id == "gpu.present" for finding in findings):
            why, remedy = (
                "Kernels run only on an NVIDIA GPU.",
                "Debug on a machine that has a GPU. `debuglab connect HOST` writes the settings "
                "for remote debugging.",
            )
            findings.insert(0, Finding("gpu.present", Status.BLOCKED, "an NVIDIA GPU", "none", why, remedy))
    with suppress(Unobserved):
        toolkit = toolkit_in_use(desired, host)
        examination.details["cuda"] = str(toolkit.version.release) if toolkit and toolkit.version else None
    for finding in findings:
        if not (finding.id.startswith("proof.") and finding.status is Status.UNKNOWN):
            examination.diagnoses.append(Diagnosis(with_command(_for_one_machine(finding, desired))))
        elif finding.id == "proof.breakpoint":
            examination.notes.append(f"{finding.found}. {finding.remedy}")
    return examination


def _for_one_machine(finding: Finding, desired: Desired) -> Finding:
    # The usual remedy names inventory variables, but this user has no inventory.
    lacks_tool = finding.id in ("toolkit.installed", "nsight.tools") and finding.status is not Status.OK
    if lacks_tool and desired.is_controller:
        return replace(finding, remedy="ansible-playbook debuglab.cuda.provision", command=())
    return finding
