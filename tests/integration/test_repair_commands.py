"""What a repair command takes over from the run that printed it."""

import shlex

import pytest
import yaml

from tests.playbooks import play


def remedy(tmp_path, *arguments, playbook="audit.yml"):
    played = play(playbook, tmp_path, *arguments, cuda_toolkit_prefix=tmp_path / "cuda")
    assert "hunter2" not in played.output + "".join(f.read_text() for f in played.reports.glob("*.*"))
    return played.not_ok()["toolkit.installed"]["remedy"]


def test_it_has_the_runs_variables_and_files_but_no_leave_to_end_jobs(tmp_path):
    (tmp_path / "more.yml").write_text("ansible_become_password: hunter2")
    site = [{"import_playbook": "debuglab.cuda.audit", "vars": {"nsight_tools": ["ncu"]}}]
    (tmp_path / "site.yml").write_text(yaml.safe_dump(site))
    given = [
        "-e",
        "cuda_toolkit_version=12.9 debuglab_interrupt_jobs=true",
        "-e",
        f"@{tmp_path}/more.yml",
        "-u",
        "joe",
    ]
    assert shlex.split(remedy(tmp_path, *given, playbook=tmp_path / "site.yml"))[4:] == [
        *("--user", "joe", "-e", '{"nsight_tools": ["ncu"]}'),
        *("-e", f"debuglab_report_dir={tmp_path}/reports", "-e", f"cuda_toolkit_prefix={tmp_path}/cuda"),
        *("-e", "cuda_toolkit_version=12.9", "-e", f"@{tmp_path}/more.yml", "--limit", "localhost"),
    ]


@pytest.mark.parametrize(
    "given", ["site_login=hunter2", "cuda_toolkit_channel=https://me:hunter2@example.org/c"]
)
def test_with_a_variable_that_may_be_secret_there_is_no_command(tmp_path, given):
    said = remedy(tmp_path, "-e", given)
    assert said.startswith("No command can be given") and given.partition("=")[0] in said
