import difflib
import os

import pytest

from tests.msbuild_cases import CASES, TURN_OFF, items
from tests.projects import DEBUG, cuda_settings, debuglab, doctor, project, sheet, surveyed, write
from tests.unit.doctor.test_msbuild import SAVED_AS, WINDOWS

CONDITIONAL = f'<GPUDebugInfo Condition="{DEBUG}">true</GPUDebugInfo>'


def changes(before, after):
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]


def fix(folder, text, *options, files=None):
    path = write(folder, {"test.vcxproj": text, **(files or {})})
    answer = doctor(path, "--fix", *options)
    assert (answer.rc, answer.faults) == (0, {})
    return changes(text, path.read_text())


@pytest.mark.parametrize("form", SAVED_AS)
def test_only_the_value_changes(tmp_path, form):
    text = project("<!-- 调试 -->" + cuda_settings(DEBUG, GPUDebugInfo="false"))
    path = write(tmp_path, {"test.vcxproj": SAVED_AS[form](text)})
    path.chmod(0o640)
    answer = debuglab("doctor", path, "--fix")
    assert path.read_bytes() == SAVED_AS[form](text.replace(">false<", ">true<"))
    assert (answer.rc, path.stat().st_mode & 0o777) == (0, 0o640)
    assert "+      <GPUDebugInfo>true</GPUDebugInfo>" in answer.out.splitlines()
    assert "nothing that --fix can change" in debuglab("doctor", path, "--fix").out


def test_a_setting_that_release_shares_gets_a_line_beside_it(tmp_path):
    assert fix(tmp_path, project(TURN_OFF)) == [f"+       {CONDITIONAL}"]


def test_new_lines_have_the_files_line_ends(tmp_path):
    path = write(tmp_path, {"test.vcxproj": SAVED_AS["crlf"](project(names=["Check|x64", "Release|x64"]))})
    assert doctor(path, "--fix").rc == 0
    assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")
    assert doctor(path, "--configuration", "Release").sources == {"kernel.cu": False}


def test_a_shared_sheet_is_overridden_not_edited(tmp_path):
    text = project('<Import Project="a.props" />\n  ' + cuda_settings(DEBUG, FastMath="true"))
    assert fix(tmp_path, text, files={"a.props": sheet(TURN_OFF)}) == [
        "+       <GPUDebugInfo>true</GPUDebugInfo>"
    ]
    assert (tmp_path / "a.props").read_text() == sheet(TURN_OFF)


def test_the_targets_runtime_and_architecture(tmp_path):
    text = project(cuda_settings(DEBUG, CodeGeneration="compute_120,sm_120"), cuda="12.8")
    added = " ".join(fix(tmp_path, text, *surveyed(tmp_path, **WINDOWS)))
    assert ">compute_120,sm_120;compute_90,sm_90<" in added and "<RuntimeLibrary>MultiThreadedDebug<" in added


@pytest.mark.parametrize("name", [name for name in CASES if name != "excluded by a definition"])
def test_every_case_is_fixed_and_release_is_untouched(tmp_path, name):
    files, expected = CASES[name]
    path = write(tmp_path, files)
    release = doctor(path, "--configuration", "Release").sources
    assert doctor(path, "--fix").sources == dict.fromkeys(expected, True)
    assert doctor(path, "--configuration", "Release").sources == release


def test_a_dry_run_and_an_exclusion_change_nothing(tmp_path):
    text = project(
        TURN_OFF,
        items('<CudaCompile Include="a.cu" /><CudaCompile Include="b.cu" ExcludedFromBuild="true" />'),
    )
    path = write(tmp_path, {"test.vcxproj": text})
    answer = doctor(path, "--fix", "--dry-run")
    assert (answer.rc, path.read_text()) == (1, text) and CONDITIONAL in answer.json["diff"]
    assert list(doctor(path, "--fix").faults) == ["project.excluded"]


def test_what_fix_does_not_edit(tmp_path):
    assert "only .vcxproj" in doctor(write(tmp_path, {"a/CMakeLists.txt": "project(a CUDA)"}), "--fix").err
    assert (
        "CMake generates"
        in doctor(write(tmp_path, {"b/a.vcxproj": project(), "b/CMakeFiles/x": ""}), "--fix").err
    )


def test_the_file_keeps_its_owner_mode_and_links(tmp_path):
    path = write(tmp_path, {"a.vcxproj": project(cuda_settings(GPUDebugInfo="false")), "kernel.cu": ""})
    os.link(path, tmp_path / "link")
    path.chmod(0o664)
    if os.geteuid() == 0:
        os.chown(path, 4321, 4321)
    before = path.stat()
    assert doctor(path, "--fix").json["diff"]
    assert path.stat()[:6] == before[:6]  # mode, inode, device, links, owner and group
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.vcxproj", "kernel.cu", "link"]


def test_a_write_that_fails_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    text = project(cuda_settings(GPUDebugInfo="false"))
    path, failures = write(tmp_path, {"a.vcxproj": text, "kernel.cu": ""}), [OSError("the disk is full")]

    def fsync(descriptor):
        if failures and os.fstat(descriptor).st_ino == path.stat().st_ino:
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    assert (doctor(path, "--fix").rc, path.read_bytes()) == (2, text.encode())
