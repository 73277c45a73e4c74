"""Users' files: read within a limit, and found the way Windows would find them."""

import ntpath
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.stored import replace_file

from .encoding import BOM, detect_encoding

LARGEST_FILE_MIB = 16
_DEEPEST_FOLDER = 100
_DECLARED = re.compile(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")


@dataclass(frozen=True)
class Text:
    """A file's characters, BOM and line ends included, so that encoding them gives its bytes again."""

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


def read_text(path: Path, largest_mib: int = LARGEST_FILE_MIB) -> Text:
    if path.stat().st_size > largest_mib << 20:
        raise UserError(f"{path} is larger than the {largest_mib} MiB that such a file may have")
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
    """In place, so that the owner, group, ACL and hard links stay. A copy stands by until it is written."""
    old, spare = path.read_bytes(), path.with_name(f"{path.name}.{os.getpid()}.before-debuglab")
    with path.open("r+b", buffering=0) as file:
        replace_file(spare, old, path.stat().st_mode)
        try:
            _overwrite(file, data)
        except OSError:
            _overwrite(file, old)
            spare.unlink()
            raise
    spare.unlink()


def _overwrite(file: IO[bytes], data: bytes) -> None:
    file.seek(0)
    while file.tell() < len(data):
        file.write(data[file.tell() :])
    file.truncate()
    os.fsync(file.fileno())


@cache
def names_in(folder: str) -> dict[str, str]:
    """A folder's entries by their lower-case names; empty if it can't be listed."""
    try:
        return {name.lower(): name for name in sorted(os.listdir(folder))}  # noqa: PTH208
    except (OSError, ValueError):
        return {}


def ending_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    files = [folder / name for key, name in names_in(str(folder)).items() if key.endswith(endings)]
    return [file for file in files if file.is_file()]


def join(folder: Path, written: str) -> str:
    """The absolute form of a path as a Windows project writes it, without looking at the disk."""
    written = written.strip().replace("\\", "/")
    if os.name != "nt" and ntpath.splitdrive(written)[0].endswith(":"):
        return written
    return os.path.normpath(os.path.join(folder, written))  # noqa: PTH118


def locate(folder: Path, written: str) -> Path:
    """Like `join`, in the letter case that the disk has."""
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
    return path if path.count(os.sep) > _DEEPEST_FOLDER else _on_disk(path)


def forget_folders() -> None:
    names_in.cache_clear()
    _folder_on_disk.cache_clear()


def find_above(folder: Path, name: str) -> Path | None:
    for parent in (folder, *folder.parents):
        if found := names_in(str(parent)).get(name.lower()):
            return parent / found
    return None


def exists(path: Path) -> bool:
    """False too for a name that the system refuses, such as one that is too long."""
    return os.path.exists(path)  # noqa: PTH110


def relative(path: Path, base: Path) -> str:
    if not path.is_absolute() or path.anchor != base.anchor:
        return path.as_posix()
    return os.path.relpath(path, base).replace(os.sep, "/")
