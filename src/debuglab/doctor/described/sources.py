"""The .cu files that lie in a project, for a build that names them by a pattern or by a computation."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

_MOST_FOLDERS = 5000
_NOT_THE_PROJECTS = ("build", "dist", "node_modules", "site-packages", "subprojects", "third_party")


def walk(top: Path) -> Iterator[Path]:
    for parent, folders, names in islice(os.walk(top), _MOST_FOLDERS):
        folders[:] = sorted(
            name for name in folders if name not in _NOT_THE_PROJECTS and not name.startswith(".")
        )
        yield from (Path(parent, name) for name in sorted(names))


def cuda_sources(top: Path) -> list[Path]:
    return [path for path in walk(top) if path.suffix == ".cu"]
