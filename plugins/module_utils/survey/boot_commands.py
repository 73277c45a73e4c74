"""Decides whether a line of a systemd unit, script or udev rule may change the GPUs.

A line may change the GPUs if it mentions the driver in a command that is not known to be harmless.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

_NAMES_THE_DRIVER = re.compile(
    r"(?<![\w/=.-])nvidia(?:[-_](?:uvm|current|\*))?(?![\w/.-])|/(?:dev|proc/driver)/nvidia|\"nvidia"
    r"|(?<!-)nvidia-(?:smi|persiste|fabricmanager|imex|mig-|ctk)|nv-fabricmanage|libcuda\.|nouveau|(?:0x|\b)10de\b|/run/cdi"
    r"|/sys/bus/pci\S*/(?:remove|unbind|driver_override)"
)
_ONLY_READS = re.compile(
    r"(?:Description|Documentation|After|Before|Wants|Requires|PartOf|WantedBy|Condition\w+|Environment)="
    r"|(?:Exec\w+=\W*)?(?:(?:if|then|else|while|until|do|!|sudo|exec)\s+)*(?:\S*/)?"
    r"(?:\[|(?:test|grep|cat|ls|echo|printf|logger|command|which|pgrep|docker|podman|systemctl (?:is-|status))\b)"
    r"(?![^>]*>+\s*/(?!dev/null|var/log))"
)
_SMI_QUERY = re.compile(r"-[qxLidlfuhm]|--(?:query|format|list|id|loop|display|xml|help)[\w-]*|-pm 1")
_ASSIGNMENT = re.compile(r"(?:^|[\s=\"])(\w+)=[\"']?(?:\$\((?:which|command -v) )?(\S*nvidia[\w*-]*)")
_TOPICS = {
    "mig": r"-cgi|--create-gpu-instance|mig-parted",
    "devices": r'/dev/nvidia|KERNEL=="nvidia',
    "prohibited": r"(?i)nvidia-smi.*(?:-c|--compute-mode)[ =]*(?:2|prohibited)\b",
}


def expand_nvidia_variables(lines: Sequence[str]) -> list[str]:
    """Expand the shell variables whose value mentions NVIDIA, such as SMI=/usr/bin/nvidia-smi."""
    values = dict(pair for line in lines if "nvidia" in line for pair in _ASSIGNMENT.findall(line))
    if not values:
        return list(lines)
    return [re.sub(r"\$\{?(\w+)\}?", lambda match: values.get(match[1], match[0]), line) for line in lines]


def _is_smi_query(command: str) -> bool:
    before, name, after = command.rpartition("nvidia-smi")
    options = re.findall(r"(?<![\w-])(?:-pm 1|--?[a-zA-Z][\w-]*)", after)
    has_hidden_options = after.lstrip("\"' ").startswith("$")
    is_plain = name and not has_hidden_options and not re.search(r"\b(rm|mv|chmod) ", before)
    return bool(is_plain) and all(map(_SMI_QUERY.fullmatch, options))


def may_change_gpus(line: str) -> bool:
    commands = map(str.strip, re.split(r"[;|`]|&&|\$\(", line)) if _NAMES_THE_DRIVER.search(line) else ()
    return any(
        _NAMES_THE_DRIVER.search(command) and not (_is_smi_query(command) or _ONLY_READS.match(command))
        for command in commands
    )


def topics_of(lines: Sequence[str]) -> list[str]:
    return [topic for topic, pattern in _TOPICS.items() if re.search(pattern, "\n".join(lines))]
