"""The doctor with no path: can kernels be debugged on this machine, with the tools that it has?"""

import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..conda.request import tools_asked_for
from ..judge import judge
from ..model.desired import ROLES, Desired
from ..model.finding import Finding, Status
from ..model.host import Host, Unobserved
from ..model.remedy import aimed_at, is_command
from ..model.toolkit import CondaFolder
from ..selection import toolkit_in_use
from ..specs import all_options
from ..survey_request import survey_request
from .diagnosis import Diagnosis, Examination
from .dump import examine_gpus

_TOOLS_ONLY = ("cuda_toolkit", "nsight")


def examine_this_machine() -> Examination:
    if sys.platform == "win32":
        from .windows_machine import examine_windows

        return examine_windows()
    return examine_host(*survey_this_machine())


def survey_this_machine() -> tuple[Desired, Host]:
    from ...module_utils.survey import survey

    _, options = survey_request(_adopting(), "linux")
    host = Host(survey({**options, "skip": [name for name in options["skip"] if name != "conda_folder"]}))
    return as_installed(host), host


def as_installed(host: Host) -> Desired:
    """The tools that the `local` profile installed, if it did; otherwise the machine's own."""
    with suppress(Unobserved):
        if (folder := host.read(CondaFolder)).state == "complete":
            tools = tools_asked_for(folder)
            return _adopting(
                cuda_toolkit_source="conda" if "nvcc" in tools else "existing",
                nsight_source="conda",
                nsight_tools=["cuda-gdb", *tools],
            )
    return _adopting()


def _adopting(**variables: Any) -> Desired:
    values = {name: option.get("default") for name, option in all_options().items()}
    for role in ROLES:
        values |= {f"{role}_managed": role in _TOOLS_ONLY, f"{role}_state": "present"}
    values |= {"debuglab_profile": "local", "cuda_toolkit_source": "existing", "nsight_tools": ["cuda-gdb"]}
    return Desired(values | variables, is_controller=True)


def examine_host(desired: Desired, host: Host, name: str | None = None) -> Examination:
    """That no proof has run is advice here, not a fault: the doctor runs nothing on a GPU."""
    examination = Examination()
    findings = judge(desired, host).findings
    with suppress(Unobserved):
        gpus = examine_gpus(host.smi)
        examination.details = gpus.details
        if not host.gpus and not any(finding.id == "gpu.present" for finding in findings):
            why, remedy = "Kernels run only on an NVIDIA GPU.", "Debug on another machine: debuglab connect."
            findings.insert(0, Finding("gpu.present", Status.BLOCKED, "an NVIDIA GPU", "none", why, remedy))
    with suppress(Unobserved):
        toolkit = toolkit_in_use(desired, host)
        examination.details["cuda"] = str(toolkit.version.release) if toolkit and toolkit.version else None
    for finding in findings:
        if not (finding.id.startswith("proof.") and finding.status is Status.UNKNOWN):
            examination.diagnoses.append(Diagnosis(_for_one_machine(finding, desired, name)))
        elif finding.id == "proof.breakpoint":
            examination.notes.append(f"{finding.found}. {finding.remedy}")
    return examination


def _for_one_machine(finding: Finding, desired: Desired, name: str | None) -> Finding:
    # Remedies that name an inventory's variables are of no use to someone who has none.
    lacks_tool = finding.id in ("toolkit.installed", "nsight.tools") and finding.status is not Status.OK
    if lacks_tool and desired.is_controller:
        return replace(finding, remedy="ansible-playbook debuglab.cuda.provision")
    if name and is_command(finding.remedy):
        return replace(finding, remedy=aimed_at(finding.remedy, name))
    return finding
