"""Holds the definitions that the code for Docker, containerd and Podman shares.

The debuglab command imports this file on Windows too.
"""

from __future__ import annotations

import re

RUNTIME = "/usr/bin/nvidia-container-runtime"
IMAGE = re.compile(r"\w[\w.:/@-]*", re.ASCII)
_ALL_GPUS = "nvidia.com/gpu=all"
# These flags pass the GPUs through CDI. With `--gpus`, a container can lose its GPUs at `systemctl daemon-reload`.
DEBUG_FLAGS = {
    "docker": ("--runtime=nvidia", f"--env=NVIDIA_VISIBLE_DEVICES={_ALL_GPUS}", "--cap-add=SYS_PTRACE"),
    "podman": (f"--device={_ALL_GPUS}", "--security-opt=label=disable", "--cap-add=SYS_PTRACE"),
}


class UnusableConfig(Exception):
    """Raised when a container engine's configuration can't be changed safely.

    The message never quotes the configuration, which may contain a password.
    """
