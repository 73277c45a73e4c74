"""Identify this run, detect whether another run is still active, and write a run's claim (its change record) to a host.

A claim is the record that says that a run is changing the host.
"""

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
    """Return an id that two processes share only if each can see the other's process id. macOS has no /proc and no
    containers, so the host name is used on macOS.
    """
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def identity_of_new_run(name: str) -> Identity:
    """Return the identity of this run.

    Call this only inside a task: it takes the parent process to be ansible-playbook, which forks a process for each
    task.
    """
    return Identity(name, socket.gethostname(), os.getppid(), _machine())


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def is_active(claim: Claim) -> bool:
    return time.time() < claim.until and (claim.owner.machine != _machine() or _is_alive(claim.owner.pid))


def surveyed(host: Host, run: Identity) -> Surveyed:
    claim = claim_on(host)
    is_ours, is_live = bool(claim and claim.owner == run), bool(claim and is_active(claim))
    return Surveyed(time.time(), claim, claim_text(host), is_ours, is_live)


def journal_entry(undo: tuple[Undo, ...], is_required: bool, patience: int | None) -> dict[str, Any]:
    """Return the `journal` argument of the change_record module, which lists what a rollback must undo."""
    return asdict(sum(undo, Undo())) | {"is_required": is_required, "patience": patience}


def swap_claim(action: Action, old: str, new: Claim | None, **journal_options: Any) -> bool:
    """Replace the claim (the change record) on the host with `new`, or delete it if `new` is None.

    Return False and change nothing if the host's claim (its change record) is no longer `old`.
    """
    if action.family == "windows":
        result = action.call("win_record", {"name": NAME, "content": new and new.text, "replaces": old})
    else:
        result = action.call(
            "change_record", {"content": new.text if new else "", "replaces": old, **journal_options}
        )
    return not result.get("refused")
