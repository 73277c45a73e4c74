"""Match MSBuild's wildcards (*, ? and **), ignoring letter case."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from ..files import join, locate, relative
from .expansion import InvalidExpression, unescape

MAX_FILES = 100_000


def has_wildcard(written: str) -> bool:
    return "*" in written or "?" in written


def key_of(folder: Path, written: str) -> str:
    """Return a normalized path that is the same for every way of writing the path of one file."""
    return join(folder, unescape(written)).replace("\\", "/").lower()


def matches(pattern_key: str, key: str) -> bool:
    if not has_wildcard(pattern_key):
        return pattern_key == key
    parts = key.split("/")
    reached = {0}
    for piece in pattern_key.replace("[", "[[]").split("/"):
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            piece = "*" if piece == "*.*" else piece
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], piece)}
        if not reached:
            return False
    return len(parts) in reached


def expand_wildcard(folder: Path, written: str) -> list[str]:
    """Return the files that match the wildcard, relative to `folder`."""
    fixed = re.split(r"[^\\/]*[*?]", written, maxsplit=1)[0]
    depth = None if "**" in written else len(re.findall(r"[\\/]", written[len(fixed) :]))
    pattern, top = key_of(folder, written), locate(folder, unescape(fixed))
    found, seen = [], 0
    for parent, folders, names in os.walk(top):
        seen += len(names) + len(folders)
        if seen > MAX_FILES:
            raise InvalidExpression(f"the wildcard {written} reaches more than {MAX_FILES} files")
        if len(Path(parent).parts) - len(top.parts) == depth:
            folders.clear()
        prefix = parent.replace("\\", "/").lower()
        found += [Path(parent, name) for name in names if matches(pattern, f"{prefix}/{name.lower()}")]
    return sorted((relative(path, folder) for path in found), key=str.lower)
