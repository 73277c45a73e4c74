"""Write files on the controller atomically."""

import stat
from collections.abc import Mapping
from pathlib import Path

from ...module_utils.atomic import write_atomic


def replace_file(path: Path, data: bytes, mode: int = 0o666, is_private: bool = False) -> None:
    """Write the file atomically.

    If the path is a symlink, write the file that the symlink points to. An existing file keeps its mode, unless
    `is_private` is set.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_private:
        write_atomic(path, data, 0o600)
    elif path.exists():
        write_atomic(path, data, stat.S_IMODE(path.stat().st_mode))
    else:
        write_atomic(path, data, mode, apply_umask=True)


def write_text(path: Path, text: str, is_private: bool = False) -> None:
    replace_file(path, text.encode(errors="backslashreplace"), is_private=is_private)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        write_text(folder / name, text)
