"""Undo records, the atomic write, and our blocks in other people's files."""

import os
from dataclasses import replace

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils import records, state
from ansible_collections.debuglab.cuda.plugins.module_utils.atomic import write_atomic
from ansible_collections.debuglab.cuda.plugins.module_utils.marks import Block
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.writing import replace_file


@pytest.mark.parametrize("record", records.SURVEYED, ids=lambda record: record.path)
@pytest.mark.parametrize("text", ["", '{"format": 1, "pack', "[]", "{}", '{"format": 2}'])
def test_a_damaged_undo_record_is_never_read_as_empty(tmp_path, record, text):
    record = replace(record, path=f"{tmp_path}/record.json")
    assert state.read_undo_record(record) is None
    (tmp_path / "record.json").write_text(text)
    with pytest.raises(records.DamagedRecord, match="json is damaged"):
        state.read_undo_record(record)


def test_a_write_that_does_not_reach_the_disk_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    write_atomic(tmp_path / "file", b"old", 0o640)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_atomic(tmp_path / "file", b"new")
    assert [(path.read_bytes(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [
        (b"old", 0o640)
    ]


def test_on_the_controller_a_link_and_a_mode_are_kept_and_a_new_file_follows_the_umask(tmp_path):
    before = os.umask(0o027)
    try:
        replace_file(tmp_path / "file", b"old")
    finally:
        os.umask(before)
    (tmp_path / "link").symlink_to("file")
    replace_file(tmp_path / "link", b"new")
    assert ((tmp_path / "file").read_bytes(), (tmp_path / "file").stat().st_mode & 0o777) == (b"new", 0o640)


def test_blocks_of_different_names_share_a_file():
    driver, kernel = Block(), Block("debuglab kernel")
    text = f"theirs\n{kernel.text(['k'])}{driver.text(['a', 'b'])}"
    assert (driver.lines_in(text), kernel.lines_in(text.replace("\n", "\r\n"))) == (["a", "b"], ["k"])
    assert kernel.removed_from(driver.removed_from(text)) == "theirs\n"
