#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: prove
short_description: Prove that a debugger stops in a kernel on each GPU
description:
  - For each GPU, builds a small kernel, lists the device, stops in the kernel with cuda-gdb, switches to a random
    thread, reads a value that depends on a fresh random number, and checks the kernel's result.
  - Then attaches to a running kernel, has Compute Sanitizer find a deliberate bug, and has Nsight Compute read a
    counter without locking the clocks.
  - Each proof sees one GPU, runs as an ordinary user, has a time limit, and leaves no process behind.
    A GPU that is in use or under MPS is skipped. A GPU in MIG mode is tested on one of its instances.
  - With no GPU, it builds the kernel and stops at a host breakpoint, and RV(proven) is false.
  - The results are recorded on the host, where M(debuglab.cuda.verify) finds them. They are valid until the driver,
    the toolkit or the GPU changes, or the host reboots.
  - A proof that uses O(nvcc_flags) or O(architecture) is not recorded.
  - The task fails when a proof fails, naming the stage and the cause.
author: The debuglab authors (!UNKNOWN)
options:
  tools:
    description:
      - The paths of C(nvcc), C(cuda-gdb), C(compute-sanitizer) and C(ncu), by name.
      - By default, the tools of the toolkit that the host's variables select.
    type: dict
  gpus:
    description: UUIDs of the GPUs to prove. By default all, or those in the variable C(verify_gpus).
    type: list
    elements: str
  user:
    description: The account that runs the proofs. By default C(verify_user), the user who called sudo, or C(nobody).
    type: str
  group:
    description:
      - The only group that may profile. By default C(debug_access_group).
      - The proofs then run as a member, by default C(nobody) in that group, and a user outside it must be refused.
    type: str
  timeout:
    description: Seconds that the build and each proof may take. By default C(verify_proof_timeout).
    type: float
  nvcc_flags:
    description: Flags for nvcc, instead of C(-g -G). Use this to test whether the debugger stops with your own flags.
    type: list
    elements: str
  architecture:
    description: The architecture to build for, such as V(sm_90). By default each GPU's own.
    type: str
  container:
    description:
      - The C(engine) and the C(image) in which to stop in a kernel too. The action fills this in from
        C(gpu_containers_proof_image).
    type: dict
  basis:
    description: The boot, driver and tools for which the record is valid. The action fills this in.
    type: dict
attributes:
  check_mode:
    description: The proof is skipped.
    support: none
"""

EXAMPLES = r"""
- name: Prove every idle GPU
  debuglab.cuda.prove:

- name: See whether the project's flags still allow a breakpoint
  debuglab.cuda.prove:
    nvcc_flags: [-g, -G, --dopt=on]
"""

RETURN = r"""
proven:
  description: Whether the debugger stopped in a kernel on at least one GPU, and failed on none.
  returned: always
  type: bool
gpus:
  description:
    - By UUID and then by proof (C(breakpoint), C(attach), C(sanitizer), C(counters), C(container),
      C(others_refused)), the C(outcome) (C(passed), C(failed) or C(passed_over)), C(summary), C(seconds) and
      C(transcript).
    - A failed proof also has C(stage), C(cause) and C(remedy).
  returned: always
  type: dict
passed_over:
  description: For each GPU that was skipped, its UUID and the reason.
  returned: always
  type: dict
rehearsal:
  description: The result of stopping at a breakpoint in host code.
  returned: when the host has no GPU
  type: dict
project:
  description: The result of building the sample project with MSBuild.
  returned: on Windows, if Visual Studio has the toolkit's MSBuild extensions
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.proof import bench, group, runner


def prove(options: dict[str, Any]) -> dict[str, Any]:
    flags = ["-g", "-G"] if options["nvcc_flags"] is None else options["nvcc_flags"]
    # Without a GPU, the proof does not test permissions, so it need not switch to a non-root user.
    user = bench.owner_of(options["tools"])
    if options["gpus"] and options["group"]:
        user = group.member(
            options["group"], bench.ordinary_user(options["user"]) if options["user"] else user
        )
    elif options["gpus"] and (options["user"] or not user):
        user = bench.ordinary_user(options["user"])
    with bench.set_up(options["tools"], user, options["timeout"]) as plain:
        ready = plain._replace(group=options["group"])
        gpus = {
            uuid: runner.GpuProof(ready, uuid, flags, options["architecture"], options["container"]).run()
            for uuid in options["gpus"]
        }
        rehearsal = None if gpus else runner.prove_without_gpu(ready, flags)
    if options["basis"] and options["nvcc_flags"] is None and not options["architecture"]:
        runner.save_record(options["basis"], rehearsal, gpus)
    return {"gpus": gpus, "rehearsal": rehearsal}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "tools": {"type": "dict"},
            "gpus": {"type": "list", "elements": "str"},
            "user": {"type": "str"},
            "group": {"type": "str"},
            "timeout": {"type": "float"},
            "nvcc_flags": {"type": "list", "elements": "str"},
            "architecture": {"type": "str"},
            "container": {"type": "dict"},
            "basis": {"type": "dict"},
        }
    )
    try:
        module.exit_json(changed=False, **prove(module.params))
    except (bench.NoSuchUser, OSError) as error:
        module.fail_json(msg=f"The proof could not run: {error}")


if __name__ == "__main__":
    main()
