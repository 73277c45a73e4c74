"""Real pwsh processes that run the stand-in's commands."""

import atexit
import contextlib
import functools
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from .machine import TEMP
from .payload import CMDLETS

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "debuglab-tests"
# A language other than English, whose numbers have a decimal comma, shows text that depends on it.
ENVIRONMENT = {
    "LANG": "de_DE.UTF-8",
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    # Profiling hot code, and collecting garbage often or in a second thread, cost more than they save on two cores.
    "DOTNET_TieredPGO": "0",
    "DOTNET_GCgen0size": "4000000",
    "DOTNET_gcConcurrent": "0",
}
KILLED = 137
_idle = []
_started = []


def find_pwsh():
    """The pwsh on PATH, or the one that `make pwsh` installs."""
    return shutil.which("pwsh") or shutil.which("pwsh", path=CACHE / "pwsh" / "bin")


def pwsh(*arguments, **options):
    command = [find_pwsh(), "-NoProfile", "-NonInteractive", *map(str, arguments)]
    return subprocess.Popen(
        command, env=os.environ | ENVIRONMENT, text=True, start_new_session=True, **options
    )


@functools.cache
def _assembly():
    sources = sorted((HERE / "dotnet").glob("*.cs"))
    program = Path(find_pwsh()).resolve()
    digest = hashlib.sha256(
        f"{program}{program.stat().st_mtime}".encode() + b"".join(map(Path.read_bytes, sources))
    )
    assembly = CACHE / digest.hexdigest()[:16] / "StandIn.dll"
    if not assembly.exists():
        assembly.parent.mkdir(parents=True, exist_ok=True)
        draft = assembly.with_name(f"{os.getpid()}.dll")
        if pwsh(
            "-Command", f"Add-Type -Path '{HERE}/dotnet/*.cs' -OutputAssembly '{draft}' -IgnoreWarnings"
        ).wait():
            raise RuntimeError("the stand-in's C# does not compile")
        draft.replace(assembly)
    return assembly


def _start():
    serve = f"Add-Type -Path '{_assembly()}'; [StandIn.Worker]::Serve()"
    worker = pwsh("-Command", serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    _started.append(worker)
    return worker


@atexit.register
def stop_all():
    _idle.clear()
    while _started:
        worker = _started.pop()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def run(command, machine):
    """The exit code, output and errors of a command, in a runspace of its own."""
    environment = {
        "STANDIN_ROOT": str(machine.root),
        "STANDIN_PYTHON": sys.executable,
        "PYTHONPATH": str(HERE.parent),
        "PYTHONPYCACHEPREFIX": str(CACHE / "pycache"),
        "PYTHONDONTWRITEBYTECODE": "",
        "COMPUTERNAME": machine.read()["name"],
        "PROCESSOR_ARCHITECTURE": "AMD64",
        "ProgramData": r"C:\ProgramData",
        "ProgramFiles": r"C:\Program Files",
        "ProgramFiles(x86)": r"C:\Program Files (x86)",
        "PUBLIC": r"C:\Users\Public",
        "SystemRoot": r"C:\Windows",
        "USERPROFILE": r"C:\Users\ansible",
        "TEMP": str(machine.path(TEMP)),
        "TMP": str(machine.path(TEMP)),
        **command.environment,
    }
    prelude = f"New-Module -Name StandIn -ScriptBlock {{ {CMDLETS} }} | Import-Module -DisableNameChecking"
    request = {
        "environment": environment,
        "prelude": prelude,
        "script": command.script,
        "input": command.input,
    }
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _start()
    print(json.dumps(request), file=worker.stdin, flush=True)
    line = worker.stdout.readline()
    if not line:
        return KILLED, "", "pwsh ended"
    _idle.append(worker)
    reply = json.loads(line)
    return reply["rc"], reply["stdout"], reply["stderr"]
