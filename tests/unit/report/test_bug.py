"""debuglab report --bug"""

import base64
import json
import zipfile
from urllib.parse import quote, quote_plus

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.redaction import scrub
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import Run, save_survey

from debuglab.cli import main
from tests.fleets import audited, entry
from tests.hosts import desired, host, smi

ECC = ("<dram_uncorrectable>0", "<dram_uncorrectable>1")


def test_the_archive_has_the_hosts_that_have_a_problem_and_can_be_judged_again(tmp_path, capsys):
    reports, unpacked = tmp_path / "reports", tmp_path / "unpacked"
    for name in ("../a", "sound"):
        save_survey(reports, name, desired(debuglab_share_password="hunter2"), host())
    audited(reports, {"../a": entry(ECC), "sound": entry()})
    (run,) = map(Run, reports.glob("runs/*"))
    run.save_failure("../a", {"logs": {r"C:\logs\..\setup.log": "Größe\nPASSWORD=hunter2"}})
    save_survey(reports, "../a", desired(), host(nvidia_smi=smi(ECC)))
    run.save_failure("../a", {"task": "Wait"})

    for place in (run.path, reports):
        assert main(["report", "--bug", str(place), "--out", str(tmp_path)]) == 0
        with zipfile.ZipFile(tmp_path / "debuglab-bug.zip") as archive:
            archive.extractall(unpacked)
            assert not any(b"hunter2" in archive.read(name) or "sound" in name for name in archive.namelist())
    assert [log.read_text() for log in unpacked.glob("logs/*")] == ["Größe\nPASSWORD=***"]
    assert json.loads((unpacked / "failures/..%2Fa.json").read_text())["task"] == "Wait"
    assert main(["report", str(unpacked / "before"), "--judge", "--out", str(tmp_path / "again")]) == 0
    capsys.readouterr()
    assert main(["report", str(unpacked), "--judge", "--out", str(tmp_path / "again")]) == 1
    assert "health.ecc_errors" in capsys.readouterr().out


@pytest.mark.parametrize(
    "line",
    [
        "GET https://me:hunter2@example.org/a",
        "GET https://example.org/a?sig=hunter2",
        "Property(S): PIDKEY = hunter2",
        'setup /ProxyPassword:"my hunter2" /quiet',
        "vs_setup --productKey hunter2",
        "logged on with s3cret and all",
    ],
)
def test_what_is_secret_is_left_out(line):
    (said,) = scrub({"results": [line]}, ["s3cret", ""])["results"]
    assert "***" in said and "hunter2" not in said and "s3cret" not in said


@pytest.mark.parametrize("user", ["", "a:", "bob:", "joan:"])
def test_a_secret_is_left_out_however_it_is_encoded(user):
    secret = 'hunter2 p@ss"w/d'
    assert len(scrub(base64.b64encode(f"{user}{secret}".encode()).decode(), [secret])) < 16
    assert "hunter2" not in scrub(f"{quote(secret)} {quote_plus(secret)} {json.dumps(secret)}", [secret])
