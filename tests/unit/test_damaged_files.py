"""Whatever part of a stored file is missing or of another type, it is read or refused in plain words."""

import json
import random
import re

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.lock import differences, read_lock
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.rejudge import judge_saved_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.proof.validity import proof_is_due
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import ROLES, judge

from debuglab.cli import main
from tests.fleets import audited, entry
from tests.hosts import FIXTURES

OLD = FIXTURES / "format-1"
PYTHONS_WORDS = re.compile(r"[a-z]Error\b|NoneType|object (has|is)|Expecting|codec")
MISSING = object()


def places(data, path=()):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data[:2]):
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


def damaged(text, most=200):
    """Copies of a JSON text, each with one part missing or replaced; those near its top first."""
    ways = [(path, value) for path in places(json.loads(text)) for value in (MISSING, None, 7, "x", [7], {})]
    random.Random(0).shuffle(ways)
    top = [way for way in ways if len(way[0]) == 1]
    for (*parents, last), value in (top + [way for way in ways if way not in top])[:most]:
        data = part = json.loads(text)
        for key in parents:
            part = part[key]
        if value is MISSING:
            del part[last]
        else:
            part[last] = value
        yield json.dumps(data)


def test_a_report(tmp_path, capsys):
    text = (OLD / "fleet/report.json").read_text()
    codes = set()
    for copy in (text[:200], *damaged(text)):
        (tmp_path / "report.json").write_text(copy)
        codes.add(main(["report", str(tmp_path), "--since", str(tmp_path)]))
        assert not PYTHONS_WORDS.search(capsys.readouterr().err)
    assert {1, 2} <= codes


def test_a_history_never_stops_a_run(tmp_path):
    fresh = json.dumps(entry(day=2))
    audited(tmp_path, {"a": entry(gpus=(1, 2)), "b": entry()})
    for copy in damaged((tmp_path / "history.json").read_text(), 80):
        (tmp_path / "history.json").write_text(copy)
        assert audited(tmp_path, {"a": json.loads(fresh)}, keep=1, left_out=["b"])["hosts"]["a"]["gpus"]


@pytest.mark.parametrize("file", ["debug_host/surveys/original.json", "windows/surveys/pc.json"])
def test_a_saved_survey(tmp_path, file):
    (tmp_path / "surveys").mkdir()
    for copy in damaged((OLD / file).read_text()):
        (tmp_path / "surveys/a.json").write_text(copy)
        try:
            said = json.dumps(judge_saved_survey(tmp_path, "a"))
        except UserError as error:
            said = str(error)
        assert not PYTHONS_WORDS.search(said)


def test_a_lock(tmp_path):
    for copy in damaged((OLD / "debuglab.lock").read_text()):
        (tmp_path / "lock").write_text(copy)
        try:
            differences(read_lock(OLD / "debuglab.lock"), read_lock(tmp_path / "lock"))
        except UserError as error:
            assert not PYTHONS_WORDS.search(str(error))


def test_a_damaged_proof_record_is_no_proof_and_a_new_one_is_due():
    wanted, saved = load_survey(OLD, "localhost")
    (record,) = saved.survey["proofs"]
    verdicts = set()
    for copy in ("{", *damaged(json.dumps(record), 400)):
        host = Host({**saved.survey, "proofs": [copy]}, saved.time)
        judged = entry_of(wanted, host, judge(wanted, host).findings)
        verdicts.add(judged["verdict"])
        assert judged["verdict"] == "proven" or proof_is_due(wanted, host)
    assert "proven" in verdicts and len(verdicts) > 1


@pytest.mark.parametrize("state", ["present", "absent"])
def test_a_host_with_a_damaged_record_of_ours_is_still_judged(state):
    wanted, saved = load_survey(OLD / "debug_host", "original")
    wanted.values.update({f"{role}_state": state for role in ROLES})
    files = saved.survey["files"]
    for path in (path for path in files if path.startswith("/var/lib/debuglab/")):
        for copy in damaged(files[path]["text"], 30):
            host = Host({**saved.survey, "files": {**files, path: {**files[path], "text": copy}}}, saved.time)
            assert judge(wanted, host, ROLES).findings
