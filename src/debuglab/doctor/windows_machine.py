"""Check this machine if it runs Windows.

On Windows, the doctor runs only the audit checks that need neither Ansible nor administrator rights.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.check import blocked
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host, SmiRun
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.windows.settings import GRAPHICS_KEY
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import all_checks
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.tdr.windows import TDR_DELAY, TDR_LEVEL
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions import limits_of, toolkit_in_use

from .diagnosis import Diagnosis, Examination
from .host_state.gpus import examine_gpus
from .no_inventory import desired_without_inventory

_SECONDS = 20
_LONGER_DELAY = 10
# These replace the audit's remedies, which assume that the user has an inventory.
_REMEDIES = {
    "toolkit.installed": "Install Visual Studio, then the CUDA toolkit.",
    "tdr.settings": rf"As administrator: reg add HKLM\{GRAPHICS_KEY} "
    f"/v TdrDelay /t REG_DWORD /d {_LONGER_DELAY}, then reboot.",
}


def examine_windows() -> Examination:
    host, checks = _survey(), {check.id: check for check in all_checks() if "windows" in check.systems}
    delay = TDR_DELAY.found_on(host).data
    # Accept a TDR (the GPU timeout) that is off, or that has any delay above the Windows default.
    desired = desired_without_inventory(
        tdr_managed=True,
        tdr_enabled=TDR_LEVEL.found_on(host).data != 0,
        tdr_delay=delay if delay > TDR_DELAY.default else _LONGER_DELAY,
    )
    if not host.read(SmiRun).smi:
        missing = blocked("a driver", "nvidia-smi is not installed", "Install NVIDIA's driver, and reboot.")
        (no_driver,) = checks["driver.responds"].run(desired, host) or [
            checks["driver.responds"].complete(missing)
        ]
        return Examination([Diagnosis(no_driver)])

    only_wddm = {gpu.driver_model.current for gpu in host.gpus} == {"WDDM"}
    ids = ["toolkit.installed", "toolkit.compatible", *(["tdr.settings"] if only_wddm else [])]
    findings = [finding for id in ids for finding in checks[id].run(desired, host)]
    fitting = "".join(f"Install CUDA {release}." for release in limits_of(desired, host).fitting()[:1])
    remedies = _REMEDIES | {"toolkit.compatible": fitting or "Update the driver."}

    examination, toolkit = examine_gpus(host), toolkit_in_use(desired, host)
    examination.details["cuda"] = str(toolkit.version.release) if toolkit and toolkit.version else None
    examination.diagnoses += [
        Diagnosis(f if f.status is Status.OK else replace(f, remedy=remedies[f.id])) for f in findings
    ]
    if only_wddm and os.environ.get("SESSIONNAME", "").upper().startswith("RDP-"):
        session = checks["nsight.remote_desktop"]
        examination.notes.append(
            f"You are in a Remote Desktop session. {session.why} Log in at the machine itself instead."
        )
    examination.notes.append(
        "Visual Studio and Nsight were not checked. "
        "To check Visual Studio and Nsight, run audit.yml from a Linux machine or WSL."
    )
    return examination


def _survey() -> Host:
    """Return the facts about this machine (a survey), in the same format as the win_survey module returns."""
    smi = _ask("nvidia-smi", os.path.expandvars(r"%ProgramFiles%\NVIDIA Corporation\NVSMI"), "-q", "-x")
    nvcc = _ask("nvcc", os.path.expandvars(r"%CUDA_PATH%\bin"), "--version")
    registry = {
        rf"{s.path}\{s.name}": {"kind": s.kind, "data": graphics_setting(s.label, s.default)}
        for s in (TDR_LEVEL, TDR_DELAY)
    }
    return Host(
        {
            "family": "windows",
            "nvidia_smi": {**smi, "timeout": _SECONDS} if smi else {"path": None},
            "toolkits": [
                {"path": str(Path(nvcc["path"]).parents[1]), "default": True, "tools": {"nvcc": nvcc}}
            ]
            if nvcc
            else [],
            "settings": {"registry": registry},
            "users": [],
            "records": {"kept": {}, "pending": {}},
        }
    )


def _ask(name: str, other_place: str, *arguments: str) -> dict[str, Any] | None:
    path = shutil.which(name) or shutil.which(name, path=other_place)
    if not path:
        return None
    try:
        done = subprocess.run([path, *arguments], capture_output=True, timeout=_SECONDS, check=False)
    except (subprocess.TimeoutExpired, OSError) as error:
        return {"path": path, "rc": None, "output": str(error)}
    return {"path": path, "rc": done.returncode, "output": done.stdout.decode(errors="replace")}


def graphics_setting(name: str, default: int) -> int:
    if sys.platform != "win32":
        raise UserError("the registry can be read only on Windows")
    import winreg

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, GRAPHICS_KEY) as key:
            value, kind = winreg.QueryValueEx(key, name)
    except FileNotFoundError:
        return default
    return int(value) if kind == winreg.REG_DWORD else default
