#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: container_runtime
short_description: Add NVIDIA's runtime to Docker or containerd, and end no container
description:
  - Internal to the role C(gpu_containers). The engine's other settings stay, and so does its default runtime.
  - Docker is reloaded, or restarted if that ends and starts no container.
  - containerd is restarted if its unit spares containers.
  - There is no diff, because these files can hold passwords.
author: The debuglab authors (!UNKNOWN)
options:
  engine:
    description: Whose configuration to change.
    type: str
    choices: [docker, containerd]
    required: true
  state:
    description: V(absent) takes away only a runtime that this module added.
    type: str
    choices: [present, absent]
    default: present
attributes:
  check_mode:
    description: Says whether the file would change.
    support: partial
    details: It does not try the change on containerd.
"""

EXAMPLES = r"""
- name: Let Docker's containers use the GPUs
  debuglab.cuda.container_runtime:
    engine: docker
"""

import os
import signal
import stat
import time
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import process, state
from ..module_utils.atomic import write_atomic
from ..module_utils.containers import containerd, docker
from ..module_utils.containers.engines import Unusable
from ..module_utils.records import CONTAINERS

_SECONDS = 120
_RELOAD_SECONDS = 10


def _write(module: AnsibleModule, file: Path, text: str) -> None:
    """A file that is there keeps its owner, its mode and its SELinux context."""
    if not file.exists():
        write_atomic(file, text.encode())
        module.set_default_selinux_context(str(file), False)
        return
    before, context = file.stat(), module.selinux_context(str(file))
    write_atomic(file, text.encode(), stat.S_IMODE(before.st_mode))
    os.chown(file, before.st_uid, before.st_gid)
    module.set_context_if_different(str(file), context, False)


def _restart(service: str) -> None:
    rc, said = process.run(["systemctl", "try-restart", service], _SECONDS)
    if rc != 0:
        raise Unusable(f"it did not restart: {said.strip()}")


def _docker_says(field: str) -> str:
    return process.run(docker.command("info", "--format", "{{." + field + "}}"), _SECONDS).output


def _docker_has_runtime() -> bool:
    return "nvidia-container-runtime" in _docker_says("Runtimes.nvidia.Path")


def _renew_docker(module: AnsibleModule, pid: int, is_wanted: bool) -> None:
    if Path("/run/systemd/system").is_dir() and docker.restart_is_harmless():
        _restart("docker.service")
        return
    os.kill(pid, signal.SIGHUP)
    deadline = time.monotonic() + _RELOAD_SECONDS
    while _docker_has_runtime() != is_wanted:
        if time.monotonic() > deadline:
            module.warn("Docker did not take the change at a reload. Its log says why.")
            return
        time.sleep(0.1)
    if is_wanted:
        module.warn(
            "Docker was reloaded, so --runtime=nvidia works. --gpus may not until Docker is restarted."
        )


def _change(module: AnsibleModule, engine: str, is_wanted: bool) -> bool:
    record = state.read_undo_record(CONTAINERS) or {}
    kind = docker if engine == "docker" else containerd
    file = kind.FILE.resolve()
    if not (is_wanted or engine in record):
        return False
    text = file.read_bytes().decode() if file.exists() else ""
    if module.check_mode and is_wanted and engine == "containerd":
        return not containerd.runtime(containerd.in_effect(), "nvidia")
    new = kind.with_runtime(text) if is_wanted else kind.without_runtime(text)
    dockerd = docker.daemon() if engine == "docker" else None
    # A reload keeps the default too, after it has left the file.
    if dockerd and not is_wanted and "nvidia" in _docker_says("DefaultRuntime").split():
        raise Unusable(
            "the running daemon has nvidia as its default. Name another default-runtime, and reload it"
        )
    if module.check_mode:
        return bool(new != text)
    if new != text:
        # First, so that a run that is killed here is finished by the next.
        entry = record.setdefault(engine, {"had_file": file.exists()})
        if engine == "containerd":
            entry["daemon"] = containerd.daemon()
        state.write_undo_record(CONTAINERS, record)
    on_disk, is_renewed = text, False
    if dockerd and _docker_has_runtime() != is_wanted:
        if (on_disk := docker.for_reload(new)) != text:
            _write(module, file, on_disk)
        _renew_docker(module, dockerd, is_wanted)
        is_renewed = True
    if new != on_disk:
        if new or record[engine]["had_file"]:
            _write(module, file, new or ("{}\n" if engine == "docker" else ""))
        else:
            file.unlink()
    before = record[engine].get("daemon") if engine in record else None
    if before and before == containerd.daemon() and containerd.restart_spares_containers():
        _restart("containerd.service")
        is_renewed = True
    if not is_wanted:
        del record[engine]
        state.write_undo_record(CONTAINERS, record)
    return new != text or is_renewed or not is_wanted


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "engine": {"type": "str", "choices": ["docker", "containerd"], "required": True},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
        supports_check_mode=True,
    )
    engine = module.params["engine"]
    try:
        module.exit_json(changed=_change(module, engine, module.params["state"] == "present"))
    except (Unusable, OSError, UnicodeDecodeError) as error:
        module.fail_json(msg=f"{engine}: {error}")


if __name__ == "__main__":
    main()
