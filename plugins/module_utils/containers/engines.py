"""What Docker, containerd and Podman have in common. The command line imports this on Windows too."""

from __future__ import annotations

import re

RUNTIME = "/usr/bin/nvidia-container-runtime"
IMAGE = re.compile(r"\w[\w.:/@-]*", re.ASCII)
_ALL_GPUS = "nvidia.com/gpu=all"
# Through CDI, since a container that got its GPUs from `--gpus` can lose them at a `systemctl daemon-reload`.
DEBUG_FLAGS = {
    "docker": ("--runtime=nvidia", f"--env=NVIDIA_VISIBLE_DEVICES={_ALL_GPUS}", "--cap-add=SYS_PTRACE"),
    "podman": (f"--device={_ALL_GPUS}", "--security-opt=label=disable", "--cap-add=SYS_PTRACE"),
}


class Unusable(Exception):
    """An engine's configuration can't be changed safely. The message never quotes it: it may hold a password."""
