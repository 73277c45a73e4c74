"""Finds programs, libraries and headers of NVIDIA's packages that are missing or that ordinary users can't use."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ..packages.system import uses_rpm
from .context import Context

_NAMES = re.compile(r"nvidia|^cuda-|^libcuda|^libnv|^lib\S+-\d+-\d+$")
_NEEDED = re.compile(
    r"(?m)^/(?!etc/|usr/share/)(?:.*/bin/[^/\n]+|.*\.(?:so[.\d]*|a|h|hpp|cuh|bc|bin|service))$"
)
# Only these symbolic links must have an existing target. Other links may point into an optional package.
_REQUIRED_LINKS = ("/libcuda.so.1", "/libnvidia-ml.so.1", "/libcudadebugger.so.1")
# In this listing, "00" marks a file that is installed (state 0) and is not a config, doc or ghost file (flags 0).
_RPM_FORMAT = "[%{=NAME} %{FILESTATES}%{FILEFLAGS} %{FILENAMES}\n]"
_MAX_NAMED_FILES = 3


def damaged(context: Context) -> dict[str, Any]:
    uid, groups = context.ordinary_ids

    def allows(status: os.stat_result, bits: int) -> bool:
        shift = 6 if status.st_uid == uid else 3 if status.st_gid in groups else 0
        return status.st_mode >> shift & bits == bits

    @cache
    def closed_folder(path: str) -> str:
        if not path:
            return ""
        above = closed_folder(path.rpartition("/")[0])
        return above or ("" if not os.path.isdir(path) or allows(os.stat(path), stat.S_IXOTH) else path)  # noqa: PTH112, PTH116

    found: dict[str, Any] = {}
    for package, paths in _files_by_package(context):
        faults: dict[str, list[str]] = {}
        for path in paths:
            folder, __, name = path.rpartition("/")
            if closed := closed_folder(folder):
                faults["closed"] = [closed]
                continue
            try:
                # Use strings because pathlib is slow: every survey of the host tests thousands of toolkit files here.
                status = os.stat(path, follow_symlinks=path.endswith(_REQUIRED_LINKS))  # noqa: PTH116
            except OSError:
                faults.setdefault("missing", []).append(path)
                continue
            bits = stat.S_IROTH | (stat.S_IXOTH if folder.endswith("/bin") and "." not in name else 0)
            if stat.S_ISREG(status.st_mode) and not allows(status, bits):
                faults.setdefault("denied", []).append(path)
        if faults:
            found[package] = {kind: names[:_MAX_NAMED_FILES] for kind, names in faults.items()}
    return {"packages": found}


def _files_by_package(context: Context) -> Iterator[tuple[str, list[str]]]:
    if uses_rpm():
        globs = ("*nvidia*", "cuda-*", "libcu*", "libnv*", "libnpp*")
        listing = context.output(
            "rpm", "-qa", "--nodigest", "--nosignature", "--queryformat", _RPM_FORMAT, *globs
        )
        lists: dict[str, list[str]] = {}
        for name, path in re.findall(r"(?m)^(\S+) 00 (/.*)", listing):
            lists.setdefault(name, []).append(path)
        yield from (
            (name, list(filter(_NEEDED.match, paths))) for name, paths in lists.items() if _NAMES.search(name)
        )
        return
    for file in Path("/var/lib/dpkg/info").glob("*.list"):
        if _NAMES.search(name := file.stem.partition(":")[0]):
            yield name, _NEEDED.findall(file.read_text(errors="surrogateescape"))
