"""Accounts, access tokens and the log-on script for group members, under PowerShell 7 for Windows on Wine.

Wine has no sessions or Task Scheduler for PowerShell, so these tests start what the log-on task would start.
"""

import base64
import json

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.windows.store import Users
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.monitor.groups import script_text
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.monitor.members import (
    RECORD_FILE,
    MemberRecords,
)

from tests.windows_hosts import Pc
from tests.windows_standin.classroom import OPTIONS_FILE, PROFILE
from tests.windows_standin.machine import MONITOR_KEY, MONITOR_OPTIONS
from tests.wine_pc.pc import HOME, USER, running_pc

pytestmark = pytest.mark.long
pc = pytest.fixture(running_pc, name="pc")
USERS, GUESTS, EVERYONE = "S-1-5-32-545", "S-1-5-32-546", "S-1-1-0"
WPF_KEY = r"Software\Microsoft\Avalon.Graphics"
OPTIONS, RECORD = rf"{HOME}\{MONITOR_OPTIONS}", rf"{HOME}\{RECORD_FILE}"
# What the member has at first. The Monitor's profile replaces each with a number.
ORIGINALS = {
    "Attach": ("REG_DWORD", "4294967295"),
    "Large": ("REG_QWORD", "4294967296"),
    "Folder": ("REG_EXPAND_SZ", r"%TEMP%\Größe"),
    "Line": ("REG_MULTI_SZ", "one"),
    "Byte": ("REG_BINARY", "ff"),
    "Empty": ("REG_SZ", ""),
    "NoLines": ("REG_MULTI_SZ", ""),
    "NoBytes": ("REG_BINARY", ""),
}
_MODULE = """#!powershell
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.debuglab.cuda.plugins.module_utils.Native
#AnsibleRequires -PowerShell Ansible.ModuleUtils.SID
#AnsibleRequires -PowerShell ansible_collections.debuglab.cuda.plugins.module_utils.Users
#AnsibleRequires -PowerShell ansible_collections.debuglab.cuda.plugins.module_utils.Windows
$module = [Ansible.Basic.AnsibleModule]::Create($args, @{ options = @{ given = @{ type = 'dict' } } })
$given = $module.Params.given
$module.Result.output = @(CODE)
$module.ExitJson()
"""


def evaluate(pc, code, **given):
    """Run code with our shared functions. Our own modules reach some of them only after a CIM call."""
    (pc.scratch / "library").mkdir(exist_ok=True)
    (pc.scratch / "library/evaluate.ps1").write_text(_MODULE.replace("CODE", code))
    result = pc.call("evaluate", given=given)
    assert not result["failed"], result
    return result["output"]


def test_users_and_groups_are_told_apart(pc):
    found = evaluate(
        pc, "$given.names | ForEach-Object { Resolve-Account $_ }", names=[USER, USERS, EVERYONE]
    )
    assert [(row["account"].rpartition("\\")[2], row["is_group"]) for row in found] == [
        ("root", False),
        ("Users", True),
        ("Everyone", True),
    ]


def test_an_unknown_account_has_windows_own_reason(pc):
    unknown = "S-1-5-21-9-9-9-1234"
    users = Host(pc.survey(users=[unknown, USER])).read(Users)
    assert (list(users.by_sid), list(users.unresolved)) == ([USER], [unknown])
    assert users.unresolved[unknown] == "No security ID mapped."  # Wine's words for ERROR_NONE_MAPPED


def test_the_groups_of_another_process_are_read_from_its_token(pc):
    groups = evaluate(pc, "Get-ProcessGroup (Get-Process -Name services).Id")
    assert {USERS, EVERYONE} <= set(groups) and GUESTS not in groups
    (error,) = evaluate(
        pc, "try { Get-ProcessGroup 999996 } catch { $_.Exception.GetBaseException().NativeErrorCode }"
    )
    assert error == 87  # ERROR_INVALID_PARAMETER


def state(pc):
    """Return what the log-on script may change."""
    keys = {key: pc.values(rf"HKCU\{key}") or {} for key in (WPF_KEY, "Environment", MONITOR_KEY)}
    files = [path for path in pc.path(rf"{HOME}\AppData\Roaming").rglob("*") if path.is_file()]
    contents = {path.name: path.read_bytes() for path in files}
    # The order of the keys in the record differs from run to run.
    record = json.loads(contents.pop(pc.path(RECORD).name, "null"))
    return keys | {"files": contents, "record": record}


def install_script(pc):
    """Write the files that the role plans for the group Users, and return the arguments of the log-on task."""
    group = {"name": "Users", "sid": USERS, "account": r"BUILTIN\Users", "is_group": True, "members": []}
    numbers = [{"path": MONITOR_KEY, "name": name, "kind": "DWord", "data": "1"} for name in ORIGINALS]
    plan = Pc(users=[group]).plan(
        "nsight_monitor",
        nsight_monitor_users=["Users"],
        nsight_monitor_autostart=False,
        nsight_monitor_profiles=[PROFILE | {"user": [PROFILE["user"][0], *numbers]}],
    )
    for file in plan["settings"]["files"]:
        pc.write(file["path"], base64.b64decode(file["content"]))
    (task,) = plan["add_tasks"]
    return task["actions"][0]["arguments"]


def log_on(pc):
    """Give the member other settings, and run the log-on task. Return the earlier state and the task's arguments."""
    for name, (kind, data) in ORIGINALS.items():
        pc.set_value(rf"HKCU\{MONITOR_KEY}", name, kind, data)
    pc.write(OPTIONS, b"earlier")
    before, arguments = state(pc), install_script(pc)
    assert pc.pwsh(arguments) == (0, b"", b"")
    return before, arguments


def test_the_log_on_script_sets_a_member_up_and_restores_the_member(pc):
    before, arguments = log_on(pc)
    after = state(pc)
    assert after[WPF_KEY] == {"DisableHWAcceleration": ("REG_DWORD", "0x1")}
    assert after["Environment"] == before["Environment"] | {"NSIGHT_CUDA_DEBUGGER": ("REG_SZ", "1")}
    assert after[MONITOR_KEY] == dict.fromkeys(ORIGINALS, ("REG_DWORD", "0x1"))
    assert pc.path(OPTIONS).read_bytes() == OPTIONS_FILE
    assert (pc.pwsh(arguments)[0], state(pc)) == (0, after)

    assert pc.pwsh(arguments.partition(" -Groups")[0])[0] == 0
    assert state(pc) == before


def test_a_member_is_restored_from_the_record_that_the_survey_read(pc):
    before = log_on(pc)[0]
    record = Host(pc.survey()).read(MemberRecords).by_sid[USER]
    assert record.groups == {USERS}
    # win_members calls the script in this way for a member who is logged off.
    code = """
        $hive = [Microsoft.Win32.Registry]::Users.OpenSubKey($given.sid, $true)
        & ([scriptblock]::Create($given.script)) -Hive $hive -Folder $given.home -Originals @($given.originals)
    """
    originals = [setting.to_json() for setting in record.originals]
    evaluate(pc, code, sid=USER, home=HOME, script=script_text(), originals=originals)
    assert state(pc) == before


def test_the_log_on_script_changes_nothing_if_its_record_is_damaged(pc):
    pc.write(RECORD, b'{"format": 99}')
    before = state(pc)
    assert (pc.pwsh(install_script(pc))[0], state(pc)) == (1, before)
    assert "is damaged" in pc.path(rf"{HOME}\AppData\Local\Temp\debuglab-logon.log").read_text()
