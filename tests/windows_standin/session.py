"""powershell.exe on a user's desktop: the real script runs, with that user's HKCU and profile."""

import ntpath
import re

from . import payload, powershell

_COMMAND_LINE = re.compile(
    r'-NoProfile -NonInteractive -WindowStyle Hidden -ExecutionPolicy Bypass -File "([^"]+)"((?: [-\w,]+)*)'
)
_CMDLETS = """
function Get-Process([int]$Id) {
    $machine = Get-Content -LiteralPath "$env:STANDIN_ROOT/machine.json" -Raw | ConvertFrom-Json
    if ($Id) { return @{ SessionId = [int]$env:STANDIN_SESSION } }
    $machine.processes | ForEach-Object { @{ Name = $_.path.Split('\\')[-1] -replace '.exe$'; SessionId = $_.session } }
}
function ConvertTo-Json($InputObject, $Depth, [switch]$Compress) {
    [StandIn.WindowsPowerShell]::RequireSameJson($InputObject)
    Microsoft.PowerShell.Utility\\ConvertTo-Json @PSBoundParameters
}
"""
_NO_SUCH_FILE = -196608


def run_script(machine, session, arguments):
    """Return the exit code, and the programs that the script started."""
    path, parameters = _COMMAND_LINE.fullmatch(arguments).groups()
    if not machine.path(path).exists():
        return _NO_SUCH_FILE, []
    # An execution policy from Group Policy outranks -ExecutionPolicy.
    if machine.read()["faults"].get("signed_scripts_only"):
        return 1, []
    script = payload.adapt(path, machine.path(path).read_text())
    script = script.replace("$PSScriptRoot", f"'{ntpath.dirname(path)}'")
    # With -File, every argument is a plain string.
    quoted = " ".join(word if word.startswith("-") else f"'{word}'" for word in parameters.split())
    profile = rf"C:\Users\{session['user']}"
    temp = machine.path(rf"{profile}\AppData\Local\Temp")
    temp.mkdir(parents=True, exist_ok=True)
    environment = {
        "USERPROFILE": profile,
        "TEMP": str(temp),
        "STANDIN_SID": machine.sid(session["user"]),
        "STANDIN_SESSION": str(session["id"]),
    }
    command = payload.Command(f"{_CMDLETS}& {{\n{script}\n}} {quoted}", environment=environment)
    rc, stdout, stderr = powershell.run(command, machine)
    assert not stdout and not stderr, stdout + stderr
    started = machine.root / "started"
    programs = started.read_text().splitlines() if started.exists() else []
    started.unlink(missing_ok=True)
    return rc, programs
