"""Find the cmdlets and parameters that scripts use."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import ansible

from tests.playbooks import ROOT
from tests.windows_standin.powershell import pwsh

SCRIPTS = sorted(
    p for folder in ("plugins", "playbooks", "roles", ".github") for p in (ROOT / folder).rglob("*.ps*1")
)
_IMPORT = re.compile(r"^#AnsibleRequires -PowerShell (\S+)", re.MULTILINE)


@dataclass(frozen=True)
class Call:
    place: str
    command: str
    parameters: list[str]


def _imports(script):
    for name in _IMPORT.findall(script.read_text()):
        if name.startswith("Ansible."):
            yield Path(ansible.__file__).parent / f"module_utils/powershell/{name}.psm1"
        else:
            yield ROOT / f"plugins/module_utils/{name.rpartition('.')[2]}.psm1"


def cmdlet_calls(scripts):
    """Return each call, except those of programs and of functions that the script defines or imports."""
    # Ansible loads a module and its imports together, so an imported file can use the other imports too.
    groups = [{script, *_imports(script)} for script in scripts]
    paths = set().union(*groups)
    process = pwsh("-File", Path(__file__).with_name("list-calls.ps1"), *paths, stdout=subprocess.PIPE)
    files = json.loads(process.communicate()[0])
    calls = []
    for script in scripts:
        sources = set().union(*(group for group in groups if script in group))
        functions = {name.lower() for path in sources for name in files[str(path)]["functions"]}
        calls += [
            Call(f"{script.name}:{call['line']}", call["command"], call["parameters"])
            for call in files[str(script)]["calls"]
            if call["command"].lower() not in functions and not call["command"].lower().endswith(".exe")
        ]
    return calls


def not_in(commands, calls):
    """Return a line for each command or parameter in `calls` that `commands` lacks."""
    known = {command.lower(): {name.lower() for name in names} for command, names in commands.items()}
    faults = []
    for call in calls:
        if (parameters := known.get(call.command.lower())) is None:
            faults.append(f"{call.place}: {call.command}")
        else:
            faults += [
                f"{call.place}: {call.command} -{name}"
                for name in call.parameters
                if name.lower() not in parameters
            ]
    return faults
