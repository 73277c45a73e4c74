"""What each release stored opens whole, and is judged as that release judged it.

The releases' own code wrote these fixtures. They are never made again or edited.
"""

import json
import shutil
import zipfile
from io import BytesIO

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils import formats
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.lock import read_lock
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.bug import bug_archive
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.files import load_report
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.last_states import LastStates
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.rejudge import judge_saved_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import Run, load_survey, save_survey

from tests.hosts import FIXTURES
from tests.unit.test_format_1 import holds

FOLDERS = [FIXTURES / "format-1", *sorted(path.parent for path in FIXTURES.glob("of-*/*/report.json"))]
HOSTS = [(folder, path.stem) for folder in FOLDERS for path in sorted(folder.glob("surveys/*.json"))]
each_host = pytest.mark.parametrize(("folder", "name"), HOSTS, ids=lambda part: getattr(part, "name", part))


def statuses(entry):
    """Less the findings that compare a host with its peers or its past, which one survey can't give."""
    own = (f for f in entry["findings"] if f["id"] != "gpu.gone" and not f["id"].startswith("fleet."))
    return {(f["id"], f["status"], "" if f["status"] == "ok" else f["found"]) for f in own}


@each_host
def test_a_survey_gets_the_verdict_and_the_findings_that_its_release_gave(folder, name):
    then = json.loads((folder / "report.json").read_text())["hosts"][name]
    now = judge_saved_survey(folder, name)
    assert statuses(then) - statuses(now) == set()
    assert {status for __, status, __ in statuses(now) - statuses(then)} <= {"ok"}
    assert now["verdict"] == then["verdict"]


@each_host
def test_a_survey_that_is_saved_again_has_the_newest_format_and_is_judged_the_same(folder, name, tmp_path):
    save_survey(tmp_path, name, *load_survey(folder, name))
    assert json.loads((tmp_path / f"surveys/{name}.json").read_text())["format"] == formats.SURVEY == 2
    assert statuses(judge_saved_survey(tmp_path, name)) == statuses(judge_saved_survey(folder, name))


def test_a_survey_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "surveys").mkdir()
    (tmp_path / "surveys/a.json").write_text(json.dumps({"format": formats.SURVEY + 1}))
    with pytest.raises(UserError, match="needs a newer debuglab"):
        load_survey(tmp_path, "a")


def test_a_conda_folder_of_867cd43_lacks_no_libraries():
    """That release stored cuda_toolkit_libraries as true, and took none from conda-forge."""
    folder = FIXTURES / "of-867cd43/conda"
    assert json.loads((folder / "surveys/localhost.json").read_text())["desired"]["cuda_toolkit_libraries"]
    assert judge_saved_survey(folder, "localhost")["verdict"] == "conforms"


@pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)
def test_a_report_loses_nothing(folder):
    assert holds(load_report(folder), json.loads((folder / "report.json").read_text()))


def test_a_history_loses_nothing(tmp_path):
    stored = json.loads((FIXTURES / "of-e2e356b/drifted/history.json").read_text())["hosts"]
    shutil.copy(FIXTURES / "of-e2e356b/drifted/history.json", tmp_path)
    records = LastStates.read(Run.open(tmp_path), "any").records
    assert holds({name: vars(record) for name, (record,) in records.items()}, stored)


def test_a_lock_loses_nothing():
    path = FIXTURES / "of-e2e356b/debuglab.lock"
    assert read_lock(path) == json.loads(path.read_text())


def test_a_bug_archive_of_an_old_folder_is_judged_the_same(tmp_path):
    folder = FIXTURES / "of-e2e356b/drifted"
    zipfile.ZipFile(BytesIO(bug_archive(folder, "0")[0])).extractall(tmp_path)
    for name in ("apt", "dnf"):
        assert statuses(judge_saved_survey(tmp_path, name)) == statuses(judge_saved_survey(folder, name))
