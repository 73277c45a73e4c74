import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.change import saved_files

_BEFORE = {
    "missing": lambda path: None,
    "secret": lambda path: (path.write_bytes(b"\xff\0secret"), path.chmod(0o600)),
    "link": lambda path: path.symlink_to("nowhere"),
}


def seen(path):
    if path.is_symlink():
        return path.readlink()
    return (path.read_bytes(), path.stat().st_mode) if path.exists() else None


@pytest.mark.parametrize("after", _BEFORE)
@pytest.mark.parametrize("before", _BEFORE)
def test_whatever_a_path_was_comes_back_whatever_it_became(tmp_path, before, after):
    path = tmp_path / "file"
    _BEFORE[before](path)
    was, saved = seen(path), saved_files.describe(path)
    path.unlink(missing_ok=True)
    _BEFORE[after](path)
    assert saved_files.restore_file(path, saved) == (before != after)
    assert seen(path) == was


def test_a_folder_comes_back_also_if_that_is_done_twice(tmp_path):
    folder = tmp_path / "cuda"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/nvcc").write_text("12.9")
    saved_files.copy_folder(folder)
    (folder / "bin/nvcc").unlink()
    (folder / "bin/nvcc").write_text("13.1")
    (folder / "new").touch()
    for __ in range(2):
        saved_files.restore_folder(folder, existed=True)
        assert [(p.name, p.read_text()) for p in folder.rglob("*") if p.is_file()] == [("nvcc", "12.9")]
