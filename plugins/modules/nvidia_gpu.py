#!/usr/bin/python
"""Sets the modes of NVIDIA GPUs on Linux."""

from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_gpu
short_description: Set persistence, ECC, compute mode, MIG and the power limit of NVIDIA GPUs on Linux
description:
  - The module sets the GPU modes that you give, and does not change the others. If you give no mode, it only reads
    the modes.
  - The module validates the whole request before the first change, so a refused request changes no GPU.
  - A reboot resets all modes except ECC. The role C(debuglab.cuda.gpu_mode) sets the modes again at each boot.
author: The debuglab authors (!UNKNOWN)
options:
  gpus:
    description:
      - The GPUs to act on, each as an index (V(0)), a UUID (V(GPU-...)), a bus id (V(0000:1a:00.0)),
        whole words of a name (V(H100), V(RTX 40*)) or V(all). Letter case does not matter.
      - An entry that matches no GPU is an error.
    type: list
    elements: str
    default: [all]
  persistence:
    description: Whether the driver stays initialised while no program uses the GPU.
    type: bool
  ecc:
    description: Whether ECC memory is enabled. A change takes effect at the next reboot.
    type: bool
  compute_mode:
    description: How many processes may use the GPU for CUDA (any number, one, or none).
    type: str
    choices: [default, exclusive_process, prohibited]
  mig:
    description:
      - The profile of each MIG instance to create, such as V(3g.40gb). Use V(false) to turn MIG off.
      - The module destroys the existing MIG instances. If it can't create the new instances, it recreates the old
        ones.
      - If an Ampere GPU is in use or is in a virtual machine, turning MIG on or off takes effect at the next reboot.
      - Some GPUs list no MIG profiles while MIG is off. For such a GPU, the module can validate the profiles only
        after it has turned MIG on.
    type: raw
  power_limit:
    description:
      - The power limit in watts, within the GPU's supported range. The limit is kept only while persistence mode is
        on.
    type: float
  force:
    description: Change a GPU even if a compute process is running on it.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each call of nvidia-smi.
    type: int
    default: 60
attributes:
  check_mode:
    description: The module reports what would change.
    support: full
  diff_mode:
    description: The diff shows each GPU's modes before and after the change.
    support: full
"""

EXAMPLES = r"""
- name: Keep every GPU initialised
  debuglab.cuda.nvidia_gpu:
    persistence: true

- name: Give each H100 to one process at a time, without ECC
  debuglab.cuda.nvidia_gpu:
    gpus: [H100]
    compute_mode: exclusive_process
    ecc: false
  register: modes

- name: Split the first GPU into three MIG instances, and limit its power
  debuglab.cuda.nvidia_gpu:
    gpus: ["0"]
    mig: [3g.40gb, 2g.20gb, 2g.20gb]
    power_limit: 500
"""

RETURN = r"""
gpus:
  description: The state of the selected GPUs after the change. A mode that a GPU does not support is null.
  returned: success
  type: list
  elements: dict
  sample:
    - index: 0
      uuid: GPU-00000001-0000-0000-0000-000000000001
      bus_id: "00000000:1A:00.0"
      name: NVIDIA H100 80GB HBM3
      current: {ecc: true, persistence: true, compute_mode: default, mig: "4g.40gb,3g.40gb", power_limit: 700.0}
      pending: {ecc: false, persistence: true, compute_mode: default, mig: "4g.40gb,3g.40gb", power_limit: 700.0}
reboot_required:
  description: Whether a selected GPU has a mode change that takes effect at the next reboot.
  returned: success
  type: bool
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.gpu_modes import (
    GpuError,
    GpuState,
    Mode,
    Smi,
    arrange,
    asked_layout,
    differences,
    wanted_modes,
)


def _choose(gpus: list[GpuState], selectors: list[str]) -> list[GpuState]:
    for selector in selectors:
        if not any(gpu.identity.matches(selector) for gpu in gpus):
            raise GpuError(
                f"no GPU matches {selector!r}; the host has: {', '.join(str(gpu.identity) for gpu in gpus)}"
            )
    return [gpu for gpu in gpus if any(map(gpu.identity.matches, selectors))]


def _predict(gpu: GpuState, change: dict[str, Mode]) -> GpuState:
    at_once = {mode: value for mode, value in change.items() if mode != "ecc"}
    return GpuState(gpu.identity, {**gpu.current, **at_once}, {**gpu.pending, **change})


def _shown(gpus: list[GpuState]) -> dict[str, Any]:
    return {str(gpu.identity): {**gpu.current, "pending_ecc": gpu.pending["ecc"]} for gpu in gpus}


def _require_supported(smi: Smi, gpu: GpuState, mode: str, value: Mode) -> None:
    try:
        if mode == "mig" and value and (offered := smi.profiles(gpu.identity)):
            arrange(value, offered)
    except GpuError as error:
        raise GpuError(f"{gpu.identity}: {error}") from None
    if mode == "power_limit" and gpu.power_range:
        lowest, highest = gpu.power_range
        if not lowest <= float(value) <= highest:
            raise GpuError(f"{gpu.identity} supports only a power limit from {lowest:g} to {highest:g} W")


def _run(smi: Smi, options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    # `mig: true` means MIG mode with no instances. The gpu_mode role uses it to restore a GPU that was in that state.
    if options["mig"] not in (None, True):
        options = {**options, "mig": asked_layout(options["mig"])}
    if options["power_limit"] is not None:
        options = {**options, "power_limit": round(options["power_limit"], 2)}
    before = _choose(smi.gpus(), options["gpus"])
    changes = [(gpu, differences(gpu, wanted_modes(gpu.identity, [options]))) for gpu in before]
    steps = [(gpu, mode, value) for gpu, change in changes for mode, value in change.items()]
    jobs = smi.jobs() if steps and not options["force"] else {}
    for gpu, mode, value in steps:
        if gpu.current[mode] is None:
            raise GpuError(f"{gpu.identity} has no {mode} setting; remove this GPU from `gpus`")
        if gpu.identity.uuid in jobs:
            raise GpuError(
                f"{gpu.identity} runs {jobs[gpu.identity.uuid]}; wait until it ends, or set `force: true`"
            )
        _require_supported(smi, gpu, mode, value)
    after = [_predict(gpu, change) for gpu, change in changes]
    if steps and not check_mode:
        for gpu, mode, value in steps:
            smi.set(gpu.identity, mode, value)
        after = _choose(smi.gpus(), options["gpus"])
        for gpu in after:
            if missed := differences(gpu, wanted_modes(gpu.identity, [options])):
                raise GpuError(
                    f"nvidia-smi reported success, but did not set {', '.join(missed)} of {gpu.identity}"
                )
    return {
        "changed": bool(steps),
        "diff": {"before": _shown(before), "after": _shown(after)},
        "gpus": [{**asdict(gpu.identity), "current": gpu.current, "pending": gpu.pending} for gpu in after],
        "reboot_required": any(gpu.current != gpu.pending for gpu in after),
    }


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "gpus": {"type": "list", "elements": "str", "default": ["all"]},
            "persistence": {"type": "bool"},
            "ecc": {"type": "bool"},
            "compute_mode": {"type": "str", "choices": ["default", "exclusive_process", "prohibited"]},
            "mig": {"type": "raw"},
            "power_limit": {"type": "float"},
            "force": {"type": "bool", "default": False},
            "timeout": {"type": "int", "default": 60},
        },
        supports_check_mode=True,
    )
    program = module.get_bin_path("nvidia-smi", required=True, opt_dirs=["/usr/local/nvidia/bin"])
    try:
        module.exit_json(**_run(Smi(program, module.params["timeout"]), module.params, module.check_mode))
    except GpuError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
