"""Our PowerShell uses only what Windows PowerShell 5.1 has. The other tests run it under PowerShell 7."""

import subprocess
import tomllib

import pytest

from tests.powershell51 import confirmed
from tests.powershell51.calls import SCRIPTS, Call, cmdlet_calls, not_in
from tests.windows_standin.fixtures import needs_pwsh
from tests.windows_standin.powershell import HERE, pwsh

# Each line of a script, and what must be reported for it.
LINES = {
    "#AnsibleRequires -PowerShell Ansible.ModuleUtils.SID": [],
    "#AnsibleRequires -PowerShell ..module_utils.Windows": [],
    "function Get-Own { }; Get-Own -Any; Convert-ToSID -account_name x; Read-Record; icacls.exe -x": [],
    "get-item -literalpath x -ErrorAction:Stop; & $block -Any": [],
    "Get-Uptime": ["Get-Uptime"],
    "Exit-Json @{}": ["Exit-Json"],  # Ansible's, but not imported
    "function Read-It { $(Get-Item -Stream2 x) }": ["Get-Item -Stream2"],
    "gi x": ["gi"],
    "Get-Item -Lit x -ea Stop": ["Get-Item -Lit", "Get-Item -ea"],
    "Get-Item -ProgressAction Ignore": ["Get-Item -ProgressAction"],
    "$a = @{ LiteralPath = 1; B = 2 }; $a.C = 3; $a['D'] = 4; $a.Add('E', 5); Get-Item @a": [
        f"Get-Item -{name}" for name in "BCDE"
    ],
    "$b = Get-Own; Get-Item @b @args": ["Get-Item -$b", "Get-Item -$args"],
    '$c = @{ Item = 1; Error = 2 }; foreach ($k in $c.Keys) { & "Get-${k}" -F }': [
        "Get-Item -F",
        "Get-Error",
    ],
    "foreach ($k in 'Item', 'Error') { & \"Get-$k\" }": ["Get-Error"],
    '& "Get-$other"': ["Get-$other"],
    "$PSDefaultParameterValues = @{ 'Get-Item:G' = 1 }": ["Get-Item -G"],
}
# In the form of PSScriptAnalyzer's list.
REFERENCE = {
    "Modules": [
        {
            "ExportedCommands": [
                {
                    "Name": "Get-Thing",
                    "CommandType": "Cmdlet",
                    "ParameterSets": "[[-Path] <string[]>] [-Force] [<CommonParameters>] -Id <int>",
                },
                {"Name": "Get-Nickname", "CommandType": "Alias", "ParameterSets": None},
            ]
        },
        {"ExportedCommands": {"Name": "Get-Plain", "CommandType": "Function", "ParameterSets": ["[-Id]"]}},
    ]
}


@needs_pwsh
def test_no_script_uses_newer_syntax(tmp_path):
    modern = tmp_path / "modern.ps1"
    modern.write_text("$a = $b ?? ($IsWindows ? 1 : 2)\nJoin-Path a b c && Get-Item x\n")
    process = pwsh("-File", HERE / "find-new-syntax.ps1", modern, *SCRIPTS, stdout=subprocess.PIPE)
    faults = process.communicate()[0].splitlines()
    assert (process.returncode, [fault.split(":")[0] for fault in faults]) == (0, ["modern.ps1"] * 5), faults


def test_every_script_is_ascii():
    # Windows PowerShell reads a file without a BOM in the host's own code page.
    assert len(SCRIPTS) >= 7 and [path for path in SCRIPTS if not path.read_bytes().isascii()] == []


@needs_pwsh
def test_every_command_and_parameter_is_confirmed():
    calls = cmdlet_calls(SCRIPTS)
    faults = not_in(confirmed.read(), calls)
    assert not faults, "\n".join([f"{confirmed.LIST.name} does not list these:", *faults, confirmed.REFRESH])
    assert "Get-NetFirewallPortFilter" in {call.command for call in calls}


@needs_pwsh
def test_what_is_not_confirmed_is_reported(tmp_path):
    script = tmp_path / "new.ps1"
    script.write_text("\n".join(LINES))
    assert not_in({"Get-Item": ["LiteralPath", "ErrorAction"]}, cmdlet_calls([script])) == [
        f"new.ps1:{number}: {fault}" for number, faults in enumerate(LINES.values(), 1) for fault in faults
    ]


def test_the_list_gets_only_what_is_used():
    calls = [Call("a.ps1:1", "get-thing", ["id", "ErrorAction"]), Call("a.ps1:2", "Get-Thing", ["Path"])]
    text = confirmed.text_for(calls, confirmed.commands_in(REFERENCE))
    assert tomllib.loads(text) == {"Get-Thing": ["ErrorAction", "Id", "Path"]}


@pytest.mark.parametrize(
    "words",
    ["Get-Other", "Get-Nickname", "Get-Thing -Pa", "Get-Thing -ProgressAction", "Get-Plain -ErrorAction"],
)
def test_the_list_never_gets_what_the_reference_lacks(words):
    command, *parameters = words.split(" -")
    with pytest.raises(confirmed.Refused, match=f"a.ps1:1: {words}\n"):
        confirmed.text_for([Call("a.ps1:1", command, parameters)], confirmed.commands_in(REFERENCE))


def test_another_file_is_not_taken_as_the_reference(tmp_path):
    (tmp_path / "core.json").write_text('{"Modules": []}')
    with pytest.raises(confirmed.Refused, match=confirmed.COMMIT):
        confirmed.read_reference(tmp_path / "core.json")
