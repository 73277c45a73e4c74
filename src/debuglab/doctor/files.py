"""Read and rewrite the user's files. Paths are looked up without regard to letter case, as on Windows."""

import ntpath
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.writing import replace_file

from .encoding import BOM, detect_encoding

MAX_FILE_MIB = 16
_MAX_FOLDER_DEPTH = 100
_DECLARED = re.compile(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")


@dataclass(frozen=True)
class Text:
    """The text of a file, with its byte order mark and line ends, so that `encode` returns the original bytes."""

    content: str
    encoding: str = "utf-8"

    @property
    def body(self) -> str:
        return self.content.removeprefix(BOM)

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.content else "\n"

    def encode(self) -> bytes:
        return self.content.encode(self.encoding, "surrogateescape")


def read_text(path: Path, max_mib: int = MAX_FILE_MIB) -> Text:
    if path.stat().st_size > max_mib << 20:
        raise UserError(f"{path} is larger than the limit of {max_mib} MiB")
    if not path.is_file():
        raise UserError(f"{path} is not a plain file")
    data = path.read_bytes()
    encoding = detect_encoding(data)
    if encoding == "utf-8" and (declared := _DECLARED.match(data)) and b"utf" not in declared[1].lower():
        encoding = declared[1].decode()
    try:
        return Text(data.decode(encoding, "surrogateescape"), encoding)
    except (LookupError, UnicodeError) as error:
        raise UserError(f"{path} is cut short, or is not the {encoding} text that it claims to be") from error


def rewrite(path: Path, data: bytes) -> None:
    """Overwrite the file in place, so that its owner, group, ACL and hard links are kept.

    A backup copy exists until the write has finished.
    """
    old, backup = path.read_bytes(), path.with_name(f"{path.name}.{os.getpid()}.before-debuglab")
    with path.open("r+b", buffering=0) as file:
        replace_file(backup, old, path.stat().st_mode)
        try:
            _overwrite(file, data)
        except OSError:
            _overwrite(file, old)
            backup.unlink()
            raise
    backup.unlink()


def _overwrite(file: IO[bytes], data: bytes) -> None:
    file.seek(0)
    while file.tell() < len(data):
        file.write(data[file.tell() :])
    file.truncate()
    os.fsync(file.fileno())


@cache
def names_in(folder: str) -> dict[str, str]:
    """Map each lower-case name in the folder to its real name. Return {} if the folder can't be listed."""
    try:
        return {name.lower(): name for name in sorted(os.listdir(folder))}  # noqa: PTH208
    except (OSError, ValueError):
        return {}


def ending_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    files = [folder / name for key, name in names_in(str(folder)).items() if key.endswith(endings)]
    return [file for file in files if file.is_file()]


def join(folder: Path, written: str) -> str:
    """Return the absolute form of a path from a Windows project file. The disk is not read."""
    written = written.strip().replace("\\", "/")
    if os.name != "nt" and ntpath.splitdrive(written)[0].endswith(":"):
        return written
    return os.path.normpath(os.path.join(folder, written))  # noqa: PTH118


def locate(folder: Path, written: str) -> Path:
    """Return the same path as `join`, but with the letter case that the files have on disk."""
    return Path(_on_disk(join(folder, written)))


def _on_disk(path: str) -> str:
    parent, name = os.path.split(path)
    if not parent or not name or os.path.lexists(path):
        return path
    parent = _folder_on_disk(parent)
    exact = os.path.join(parent, name)  # noqa: PTH118
    if os.path.lexists(exact):
        return exact
    return os.path.join(parent, names_in(parent).get(name.lower(), name))  # noqa: PTH118


@cache
def _folder_on_disk(path: str) -> str:
    return path if path.count(os.sep) > _MAX_FOLDER_DEPTH else _on_disk(path)


def forget_folders() -> None:
    names_in.cache_clear()
    _folder_on_disk.cache_clear()


def find_above(folder: Path, name: str) -> Path | None:
    for parent in (folder, *folder.parents):
        if found := names_in(str(parent)).get(name.lower()):
            return parent / found
    return None


def exists(path: Path) -> bool:
    """Return whether the path exists. Return False for an invalid path, such as one that is too long."""
    return os.path.exists(path)  # noqa: PTH110


def relative(path: Path, base: Path) -> str:
    if not path.is_absolute() or path.anchor != base.anchor:
        return path.as_posix()
    return os.path.relpath(path, base).replace(os.sep, "/")
