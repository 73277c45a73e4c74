#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: container_runtime
short_description: Add NVIDIA's runtime to Docker or containerd, without stopping any container
description:
  - This module is internal to the role C(gpu_containers). It does not change the container engine's default runtime
    or its other settings.
  - The module restarts Docker if a restart would neither stop nor start a container. Otherwise it reloads Docker.
  - The module restarts containerd only if its systemd unit keeps containers running (C(KillMode=process)).
  - The module returns no diff, because the configuration files can contain passwords.
author: The debuglab authors (!UNKNOWN)
options:
  engine:
    description: The container engine to configure.
    type: str
    choices: [docker, containerd]
    required: true
  state:
    description: Whether NVIDIA's runtime is configured. V(absent) removes the runtime only if this module added it.
    type: str
    choices: [present, absent]
    default: present
attributes:
  check_mode:
    description: The module reports whether the configuration file would change.
    support: partial
    details: In check mode, the module does not test whether containerd accepts the new configuration.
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
from ..module_utils.containers.engines import UnusableConfig
from ..module_utils.records import CONTAINERS

_SECONDS = 120
_RELOAD_SECONDS = 10


def _write(module: AnsibleModule, file: Path, text: str) -> None:
    """Write the file. An existing file keeps its owner, its mode and its SELinux context."""
    if not file.exists():
        write_atomic(file, text.encode())
        module.set_default_selinux_context(str(file), False)
        return
    before, context = file.stat(), module.selinux_context(str(file))
    write_atomic(file, text.encode(), stat.S_IMODE(before.st_mode))
    os.chown(file, before.st_uid, before.st_gid)
    module.set_context_if_different(str(file), context, False)


def _restart(service: str) -> None:
    rc, error_text = process.run(["systemctl", "try-restart", service], _SECONDS)
    if rc != 0:
        raise UnusableConfig(f"{service} did not restart: {error_text.strip()}")


def _docker_info(field: str) -> str:
    return process.run(docker.command("info", "--format", "{{." + field + "}}"), _SECONDS).output


def _docker_has_runtime() -> bool:
    return "nvidia-container-runtime" in _docker_info("Runtimes.nvidia.Path")


def _restart_or_reload_docker(module: AnsibleModule, pid: int, is_wanted: bool) -> None:
    if Path("/run/systemd/system").is_dir() and docker.restart_is_harmless():
        _restart("docker.service")
        return
    os.kill(pid, signal.SIGHUP)
    deadline = time.monotonic() + _RELOAD_SECONDS
    while _docker_has_runtime() != is_wanted:
        if time.monotonic() > deadline:
            module.warn("Docker was reloaded, but did not apply the new runtime settings. See Docker's log.")
            return
        time.sleep(0.1)
    if is_wanted:
        module.warn(
            "Docker was reloaded, so --runtime=nvidia works. --gpus may not work until you restart Docker."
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
    # Ask the running daemon, because a reload keeps the default runtime even after it is removed from daemon.json.
    if dockerd and not is_wanted and "nvidia" in _docker_info("DefaultRuntime").split():
        raise UnusableConfig(
            "the running daemon has nvidia as its default runtime. "
            "Set another default-runtime in daemon.json, and reload Docker"
        )
    if module.check_mode:
        return bool(new != text)
    if new != text:
        # Write the undo record before the file, so that the next run can finish the work if this run is killed.
        entry = record.setdefault(engine, {"had_file": file.exists()})
        if engine == "containerd":
            entry["daemon"] = containerd.daemon()
        state.write_undo_record(CONTAINERS, record)
    on_disk, is_reloaded = text, False
    if dockerd and _docker_has_runtime() != is_wanted:
        if (on_disk := docker.for_reload(new)) != text:
            _write(module, file, on_disk)
        _restart_or_reload_docker(module, dockerd, is_wanted)
        is_reloaded = True
    if new != on_disk:
        if new or record[engine]["had_file"]:
            _write(module, file, new or ("{}\n" if engine == "docker" else ""))
        else:
            file.unlink()
    before = record[engine].get("daemon") if engine in record else None
    if before and before == containerd.daemon() and containerd.restart_keeps_containers():
        _restart("containerd.service")
        is_reloaded = True
    if not is_wanted:
        del record[engine]
        state.write_undo_record(CONTAINERS, record)
    return new != text or is_reloaded or not is_wanted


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
    except (UnusableConfig, OSError, UnicodeDecodeError) as error:
        module.fail_json(msg=f"{engine}: {error}")


if __name__ == "__main__":
    main()
