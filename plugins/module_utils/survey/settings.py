"""Reads the sysctl settings and systemd units that are named in the survey module's options."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from ..unit_text import unit_evidence
from .context import Context
from .files import config_files, text_of

_ROOTS = ("/etc", "/run", "/usr/local/lib", "/usr/lib")  # highest precedence first


def sysctl(context: Context) -> dict[str, Any]:
    found: dict[str, Any] = {
        name: {"live": text_of(Path("/proc/sys", *name.split("."))).strip(), "assigned": []}
        for name in context.options.get("sysctls", ())
    }
    if perf := found.get("kernel.perf_event_paranoid"):
        # Debian's and Ubuntu's kernels are built with a default perf_event_paranoid of 3 or more.
        with contextlib.suppress(PermissionError):
            built = text_of(Path("/boot/config-" + text_of(Path("/proc/sys/kernel/osrelease")).strip()))
            perf["at_least"] = 3 if "\nCONFIG_SECURITY_PERF_EVENTS_RESTRICT=y" in built else 2
    if ptrace := found.get("kernel.yama.ptrace_scope"):
        # The default ptrace_scope is 1, but Debian patches its kernels to use 0.
        ptrace["at_least"] = 0 if "debian-kernel@" in text_of(Path("/proc/version")) else 1
    for file in [*config_files(f"{root}/sysctl.d" for root in _ROOTS), Path("/etc/sysctl.conf")]:
        for key, value in re.findall(r"(?m)^[ \t]*-?([\w./]+)[ \t]*=[ \t]*(-?\d+)", text_of(file)):
            if setting := found.get(key.replace("/", ".")):
                setting["assigned"].append({"file": str(file), "value": value})
    return found


def units(context: Context) -> dict[str, Any]:
    return {name: _unit(context, name) for name in context.options.get("units", ())}


def _readable_text(file: Path) -> str:
    """Return the file's text, or "" if this user may not read it, as with a drop-in that only root can read."""
    return text_of(file) if os.access(file, os.R_OK) else ""


def _unit(context: Context, name: str) -> dict[str, Any]:
    # `systemctl is-enabled` works even if systemd is not running. For a missing unit it prints a sentence instead of
    # a state.
    enabled_state = context.run("systemctl", "is-enabled", "--", name).output.strip().rpartition("\n")[2]
    files = [Path(root, "systemd/system", name) for root in (*_ROOTS, "/lib")]
    text = next((text_of(file) for file in files if file.exists()), "")
    runs = Path("/run/systemd/system").is_dir()
    if not re.fullmatch(r"[a-z-]+", enabled_state):
        is_masked = any(file.resolve() == Path("/dev/null") for file in files[:2])
        is_linked = any(Path("/etc/systemd/system").glob(f"*.wants/{name}"))
        enabled_state = (
            "masked" if is_masked else "not-found" if not text else "enabled" if is_linked else "disabled"
        )
    drop_ins = config_files(f"{root}/systemd/system/{name}.d" for root in _ROOTS)
    return {
        "enabled": enabled_state,
        "active": context.run("systemctl", "is-active", "--quiet", "--", name).rc == 0 if runs else None,
        **unit_evidence(text, {str(file): _readable_text(file) for file in drop_ins}),
    }
