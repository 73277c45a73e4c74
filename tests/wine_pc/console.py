"""Run a command line under Wine with a console. Without one, pwsh.exe does nothing and exits with 0."""

import os
import subprocess
import tempfile
from pathlib import Path

PWSH = r"C:\lab\powershell\pwsh.exe"


def run_in_console(launcher, lab, command_line, stdin=b""):
    """Return the exit code, output and errors. `lab` is the folder that is C:\\lab."""
    with tempfile.TemporaryDirectory(dir=lab) as name:
        folder = Path(name)
        there = rf"C:\lab\{folder.name}"
        (folder / "in").write_bytes(stdin)
        (folder / "run.cmd").write_text(rf"@{command_line} <{there}\in >{there}\out 2>{there}\err")
        # Wine makes a console for a program that starts on a terminal.
        ours, terminal = os.openpty()
        try:
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
            command = [*launcher, "cmd", "/d", "/c", rf"{there}\run.cmd"]
            rc = subprocess.run(command, timeout=600, check=False, **streams).returncode
        finally:
            os.close(terminal)
            os.close(ours)
        return rc, (folder / "out").read_bytes(), (folder / "err").read_bytes()
