"""Processes that hold the stand-in for /dev/nvidia-uvm, as jobs and monitors hold the real one."""

import contextlib
import mmap
import os
import pwd
import signal
import time
from pathlib import Path

# A plain file, since root on a test host can't make a device node.
DEVICE = Path("/dev/nvidia-uvm")


def start(name, user, opens, has_context):
    """Returns the process id once it is ready. NVML only opens the device; a CUDA context also maps it."""
    account = pwd.getpwnam(user)
    if opens and not DEVICE.exists():
        DEVICE.write_bytes(bytes(mmap.PAGESIZE))
        DEVICE.chmod(0o666)
    ready, says_ready = os.pipe()
    if pid := os.fork():
        os.close(says_ready)
        if not os.read(ready, 1):
            raise SystemExit(f"{name} did not start")
        return pid
    os.setsid()
    os.chdir("/")
    Path("/proc/self/comm").write_text(name)
    with contextlib.ExitStack() as held:
        if opens:
            device = held.enter_context(DEVICE.open("rb"))
            if has_context:
                held.enter_context(mmap.mmap(device.fileno(), 0, access=mmap.ACCESS_READ))
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.write(says_ready, b".")
        while True:
            signal.pause()


def _is_holder(pid):
    """A copy of a host has the ids of the original's processes in its state."""
    with contextlib.suppress(OSError):
        return (
            b"/opt/standin/control.py" in Path(f"/proc/{pid}/cmdline").read_bytes() and os.getsid(pid) == pid
        )
    return False


def end(pids):
    for pid in filter(_is_holder, pids):
        os.kill(pid, signal.SIGKILL)
        while _is_holder(pid):
            time.sleep(0.005)
