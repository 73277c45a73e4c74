"""Our Windows modules, unchanged, under PowerShell 7 for Windows on Wine, with NVIDIA's real programs.

This is neither Windows nor Windows PowerShell 5.1. Wine has no CIM, firewall or Task Scheduler for
PowerShell, so a plan or a proof takes those parts of the survey from the stand-in.
"""

import base64
import hashlib
import re
import subprocess
import time
from dataclasses import replace

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.windows.programs import (
    Programs,
    ToolkitFolders,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.windows.settings import GRAPHICS_KEY
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.windows.store import (
    Profiles,
    Records,
    Store,
    Users,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.proof.windows import Proof
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import plan_for
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions.evidence import Toolkits

from tests.wine_pc.console import PWSH
from tests.wine_pc.pc import HOME, TOOLKIT, USER, running_pc
from tests.wine_pc.software import RELEASE

pytestmark = pytest.mark.long
RECORDS = r"HKLM\SOFTWARE\debuglab"
UNINSTALL = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall"
CMD = r"C:\windows\system32\cmd.exe"
pc = pytest.fixture(running_pc, name="pc", scope="module")


def install(pc, script, **arguments):
    """Run a batch file as the installer."""
    path = pc.write(r"C:\lab\my setup.cmd", "\r\n".join(["@echo off", *script]).encode())
    arguments = {"package": path, "signer": "x", "sha256": sha256(pc.path(path))} | arguments
    return pc.call("win_installer", name="Setup", program=CMD, arguments=f'/d /c "{path}"', **arguments)


def encoded(content):
    return base64.b64encode(content).decode()


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_record_outlives_a_restart_and_the_need_for_a_reboot_does_not(pc):
    text = '{"path": "%TEMP%\\\\Größe"}'
    assert pc.call("win_record", name="kept", content=text, reboot_for=["gpu_mode.ecc"])["changed"]
    assert pc.values(RECORDS)["kept"] == ("REG_SZ", text)
    assert "gpu_mode.ecc" in pc.values(rf"{RECORDS}\Pending")
    records = Host(pc.survey()).read(Records)
    assert (records.texts["kept"], "gpu_mode.ecc" in records.pending) == (text, True)

    pc.restart()
    assert (pc.values(RECORDS)["kept"], pc.values(rf"{RECORDS}\Pending")) == (("REG_SZ", text), None)
    assert pc.call("win_record", name="kept", content="", replaces="another text")["refused"]
    assert "kept" in pc.values(RECORDS)
    assert pc.call("win_record", name="kept", content="", replaces=text)["changed"]
    assert "kept" not in pc.values(RECORDS)


def test_an_installer_runs_only_with_the_right_checksum_and_its_program_is_recorded(pc):
    key = rf"{UNINSTALL}\Sample"
    script = [rf'reg add HKLM\{key} /v DisplayName /d "NVIDIA Sample" /f', "exit 3010"]
    refused = install(pc, script, sha256="0" * 64)
    assert f"its SHA-256 is {sha256(pc.folder / 'my setup.cmd')}" in refused["msg"]
    assert (refused["failed"], pc.values(rf"HKLM\{key}")) == (True, None)

    done = install(pc, script, owner="nsight", reboot_for="nsight.tools", delete_package="afterwards")
    assert (done["failed"], done["reboot_required"]) == (False, True), done
    assert pc.values(rf"{RECORDS}\Installed") == {key: ("REG_SZ", "nsight")}
    assert "nsight.tools" in pc.values(rf"{RECORDS}\Pending")
    assert not (pc.folder / "my setup.cmd").exists()


def test_a_negative_exit_code_keeps_its_meaning(pc):
    script = [r"echo No supported GPU>C:\lab\setup.log", "exit -522190823"]
    done = install(pc, script, meanings={"-522190823": "A general failure."}, logs=r"%SystemDrive%\lab\*.log")
    assert (done["failed"], done["exit_code"]) == (True, -522190823)
    assert "(0xE0E00019). A general failure." in done["msg"] and done["msg"].endswith("No supported GPU")


def test_an_installer_that_hangs_is_ended_with_its_child(pc):
    done = install(pc, [f'{PWSH} -NoProfile -Command "New-Item C:\\lab\\began; Start-Sleep 900"'], timeout=30)
    assert (done["failed"], "stopped after 30 s" in done["msg"]) == (True, True), done
    assert (pc.folder / "began").exists()
    assert not re.search("pwsh|cmd", pc.run("tasklist").stdout.decode())


def test_the_survey_reads_the_real_toolkit(pc):
    host = pc.observe("toolkits")[1]
    (toolkit,) = host.read(Toolkits).installed
    assert (toolkit.path, str(toolkit.version.release)) == (TOOLKIT, RELEASE)
    for name, path in (("nvcc", "bin"), ("compute-sanitizer", "compute-sanitizer")):
        said = pc.run(rf"{TOOLKIT}\{path}\{name}.exe", "--version").stdout.decode()
        assert re.search(rf"(, V|Version ){toolkit.tools[name].version}\b", said), said
    contents = host.read(ToolkitFolders).by_path[TOOLKIT]
    assert {r"bin\nvcc.exe", r"include\cuda_runtime.h"} <= contents.files
    assert r"bin\cuobjdump.exe" not in contents.files
    assert contents.compilers == range(1920, 1960)


def test_the_survey_reads_each_kind_of_setting(pc):
    key = r"SOFTWARE\Sample [1]"
    kinds = {
        "number": ("REG_DWORD", "4294967295", {"kind": "DWord", "data": -1}),
        "path": ("REG_EXPAND_SZ", r"%TEMP%\Größe", {"kind": "ExpandString", "data": r"%TEMP%\Größe"}),
        "one line": ("REG_MULTI_SZ", "a", {"kind": "MultiString", "data": ["a"]}),
        "one byte": ("REG_BINARY", "ff", {"kind": "Binary", "data": [255]}),
    }
    for name, (kind, data, _found) in kinds.items():
        pc.set_value(rf"HKLM\{key}", name, kind, data)
    pc.set_value(rf"HKCU\{key}", "number", "REG_DWORD", "7")
    pc.write(r"C:\ProgramData\Größe [1]\options.xml", b"\xff\xfe\0")
    pc.write(rf"{HOME}\options.xml", b"mine")
    places = [{"key": key, "name": name} for name in (*kinds, "missing")]
    files = [r"%ProgramData%\größe [1]\options.xml", r"%ProgramData%\missing\options.xml"]
    host = Host(
        pc.survey(
            machine_values=places,
            machine_files=files,
            users=[USER],
            user_values=places[:1],
            user_files=["options.xml"],
        )
    )
    store = host.read(Store)
    assert [store.registry[rf"{key}\{name}".lower()] for name in (*kinds, "missing")] == [
        *(row[2] for row in kinds.values()),
        None,
    ]
    assert [store.files[path.lower()] for path in files] == [encoded(b"\xff\xfe\0"), None]
    assert (host.read(Profiles).folders, host.read(Profiles).loaded) == ({USER: HOME}, {USER})
    own = host.read(Users).by_sid[USER].store
    assert [*own.registry.values(), *own.files.values()] == [{"kind": "DWord", "data": 7}, encoded(b"mine")]


def test_the_survey_reads_a_file_that_is_open_for_writing(pc):
    path = r"C:\lab\busy.txt"
    command = [*pc.launcher, "cmd", "/d", "/c", f"(echo saved&pause)>{path}"]
    # `pause` ends when its input is closed.
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        assert b"used by another process" in pc.pwsh(f"-Command \"[IO.File]::ReadAllBytes('{path}')\"")[2]
        found = Host(pc.survey(machine_files=[path])).read(Store).files[path.lower()]
    assert base64.b64decode(found).startswith(b"saved\r\n")


def test_the_survey_tells_when_a_key_was_written(pc):
    key, other = rf"{UNINSTALL}\Timed", r"SOFTWARE\Timed"
    times = [time.time()]
    for path in (key, other):
        pc.set_value(rf"HKLM\{path}", "DisplayName", "REG_SZ", "NVIDIA Timed")
        time.sleep(1)
        times.append(time.time())
    host = Host(pc.survey(machine_values=[{"key": other}, {"key": r"SOFTWARE\Missing"}]))
    (program,) = (program for program in host.read(Programs).all if program.key == key)
    written = host.read(Store).written
    # Windows counts ticks of 100 ns from the year 1601.
    first, second = (ticks / 1e7 - 11644473600 for ticks in (program.registered_at, written[other.lower()]))
    assert times[0] < first < times[1] < second < times[2]
    assert written[r"software\missing"] is None


def test_the_proofs_command_line_reaches_nvcc(pc):
    desired, host = pc.observe("toolkits")
    # There is no MSVC here. This file stands in for Visual Studio's, in a folder with spaces.
    vcvars = r"C:\Program Files\Microsoft Visual Studio\2022\Community\VC\Auxiliary\Build\vcvars64.bat"
    pc.write(vcvars, b"@echo vcvars got %*\r\n@dir /b\r\n")
    uuid, tools = host.gpus[0].uuid, {"nvcc": host.read(Toolkits).installed[0].tools["nvcc"].path}
    usual = Proof(tools, {uuid: "sm_86"}, ["-g", "-G"], seed=1, seconds=120, project=None)
    # nvcc repeats a value that it refuses, which shows that the value arrived as one argument.
    for proof, said in (
        (usual, "Cannot find compiler 'cl.exe' in PATH"),
        (replace(usual, flags=["--std", "two words\\"]), "'two words\\'"),
    ):
        runs = pc.call("win_prove", **proof.commands(desired, host))["runs"]
        ((name, build),) = runs.items()
        assert (name, said in build["output"]) == ("proof_sm_86.exe", True), build
        assert re.search(r"vcvars got -vcvars_ver=14\.44.*\.cu\r\n", build["output"], re.DOTALL), build
        kernel = proof.results(runs)[uuid]["kernel"]
        assert (kernel["outcome"], kernel["stage"]) == ("failed", "build")


def test_a_built_file_is_kept_but_not_through_a_link(pc):
    public, elsewhere = pc.path(r"C:\users\Public"), pc.folder / "elsewhere"
    elsewhere.mkdir()
    # Wine shows a symbolic link to a folder as a reparse point.
    (public / "linked").symlink_to("../../lab/elsewhere")
    step = {"name": "build", "program": CMD, "arguments": "/d /c echo built>a.exe"}
    keep = [{"file": "a.exe", "dest": rf"{name}\x64\a.exe", "needs": "build"} for name in ("own", "linked")]
    done = pc.call("win_prove", files={}, steps=[step], keep=keep)
    assert (done["failed"], "linked is a link" in done["msg"]) == (True, True), done
    assert ((public / "own/x64/a.exe").read_bytes(), list(elsewhere.iterdir())) == (b"built\r\n", [])


def apply_tdr(pc, **variables):
    """Make the role's plan from the PC's registry, and run the role's tasks for it."""
    plan = plan_for("tdr", *pc.observe("records", "settings", "profiles", **variables))
    role = {"name": "debuglab.cuda.tdr", "tasks_from": "windows.yml"}
    return pc.play({"ansible.builtin.import_role": role, "vars": {"__tdr_plan": plan}})


def test_a_setting_is_written_and_undone(pc):
    key = rf"HKLM\{GRAPHICS_KEY}"
    # The undo must also bring back a value of the wrong kind.
    pc.set_value(key, "TdrDelay", "REG_SZ", "4")
    before, variables = pc.values(key), {"tdr_delay": 30, "tdr_ddi_delay": 40}
    apply_tdr(pc, **variables)
    assert pc.values(key) == before | {
        "TdrDelay": ("REG_DWORD", "0x1e"),
        "TdrDdiDelay": ("REG_DWORD", "0x28"),
    }
    assert "tdr.settings" in pc.values(rf"{RECORDS}\Pending")
    assert apply_tdr(pc, **variables).changed == 0

    apply_tdr(pc, **variables, tdr_state="absent")
    assert (pc.values(key), "tdr" in pc.values(RECORDS)) == (before, False)
