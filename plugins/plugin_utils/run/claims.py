"""Which run this is, whether another one still lives, and writing a claim on a host."""

import os
import socket
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.host import Host
from ..core.undo import Undo
from ..rollout.claim import NAME, Claim, Identity, claim_on, claim_text
from ..rollout.events import Surveyed
from .action import Action


def _machine() -> str:
    """The same for two processes only if each can see the other. macOS has no /proc, and no containers either."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def identity_of_new_run(name: str) -> Identity:
    """To be called in a task: Ansible forks a process for each from that of ansible-playbook."""
    return Identity(name, socket.gethostname(), os.getppid(), _machine())


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def is_in_force(claim: Claim) -> bool:
    return time.time() < claim.until and (claim.owner.machine != _machine() or _is_alive(claim.owner.pid))


def surveyed(host: Host, run: Identity) -> Surveyed:
    claim = claim_on(host)
    is_ours, is_live = bool(claim and claim.owner == run), bool(claim and is_in_force(claim))
    return Surveyed(time.time(), claim, claim_text(host), is_ours, is_live)


def journal_entry(undo: tuple[Undo, ...], is_required: bool, patience: int | None) -> dict[str, Any]:
    """See the change_record module."""
    return asdict(sum(undo, Undo())) | {"is_required": is_required, "patience": patience}


def swap_claim(action: Action, old: str, new: Claim | None, **of_the_journal: Any) -> bool:
    """Write or delete the claim, but only if the host still has the old one."""
    if action.family == "windows":
        result = action.call("win_record", {"name": NAME, "content": new and new.text, "replaces": old})
    else:
        result = action.call(
            "change_record", {"content": new.text if new else "", "replaces": old, **of_the_journal}
        )
    return not result.get("refused")
