"""List the .cu files in a project folder, for builds that select their sources with a pattern or with code."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

_MAX_FOLDERS = 5000
_SKIPPED_FOLDERS = ("build", "dist", "node_modules", "site-packages", "subprojects", "third_party")


def walk(top: Path) -> Iterator[Path]:
    for parent, folders, names in islice(os.walk(top), _MAX_FOLDERS):
        folders[:] = sorted(
            name for name in folders if name not in _SKIPPED_FOLDERS and not name.startswith(".")
        )
        yield from (Path(parent, name) for name in sorted(names))


def cuda_sources(top: Path) -> list[Path]:
    return [path for path in walk(top) if path.suffix == ".cu"]
