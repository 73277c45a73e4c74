import subprocess
from dataclasses import replace

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.packages import ledger


@pytest.fixture(autouse=True)
def own_records(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "LEDGER", replace(ledger.LEDGER, path=f"{tmp_path}/state/packages.json"))
    monkeypatch.setattr(ledger, "_ORIGINALS", tmp_path / "state/replaced")


@pytest.mark.parametrize("purged", [False, True])
def test_a_file_for_root_alone_comes_back_for_root_alone(tmp_path, purged):
    source = tmp_path / "cuda.list"
    source.write_text("deb https://me:s3cret@mirror.example.org/ /")
    source.chmod(0o600)
    for text in (b"ours", b"ours again"):
        ledger.Ledger().write(source, text)
    if purged:
        source.unlink()
    ledger.Ledger().restore_file(source)
    assert ("s3cret" in source.read_text(), source.stat().st_mode & 0o777) == (True, 0o600)
    assert not (tmp_path / "state/packages.json").exists()


def test_a_file_that_was_not_there_goes(tmp_path):
    ledger.Ledger().write(tmp_path / "cuda.list", b"ours")
    ledger.Ledger().restore_file(tmp_path / "cuda.list")
    assert not (tmp_path / "cuda.list").exists()


@pytest.mark.parametrize("lost", ["state/replaced", "state/packages.json", "state"])
def test_a_lost_record_never_costs_the_administrator_a_file(tmp_path, lost):
    source = tmp_path / "cuda.list"
    source.write_text("theirs")
    ledger.Ledger().write(source, b"ours")
    subprocess.run(["rm", "-r", tmp_path / lost], check=True)
    ledger.Ledger().write(source, b"ours again")
    ledger.Ledger().restore_file(source)
    assert source.read_text() == {"state/replaced": "ours again", "state": "ours"}.get(lost, "theirs")


def test_a_file_that_was_rewritten_by_hand_stays(tmp_path):
    ledger.Ledger().write(tmp_path / "cuda.list", b"ours")
    (tmp_path / "cuda.list").write_text("theirs now")
    ledger.Ledger().restore_file(tmp_path / "cuda.list")
    assert (tmp_path / "cuda.list").read_text() == "theirs now"
