"""Describes the layout of the folder into which debuglab installs the CUDA toolkit from conda packages."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NamedTuple

from .process import read_untrusted_file
from .state import read_record


class Folder(NamedTuple):
    path: Path

    @classmethod
    def at(cls, prefix: str | None) -> Folder:
        """Return the folder at `prefix`, or the default folder.

        The default for root is under /opt, because ordinary users can't reach tools in root's home folder.
        """
        default = "/opt/debuglab/cuda" if os.geteuid() == 0 else "~/.local/share/debuglab/cuda"
        return cls(Path(prefix or default).expanduser().absolute())

    @property
    def own(self) -> Path:
        """Return debuglab's private subfolder.

        An install creates the `.debuglab` subfolder first, so its presence shows that debuglab manages the conda
        folder.
        """
        return self.path / ".debuglab"

    @property
    def record_file(self) -> Path:
        """Return the path of the file which shows that an install finished.

        An install writes this file last, and a removal deletes it first.
        """
        return self.own / "install.json"

    @property
    def file_list(self) -> Path:
        return self.own / "files"

    @property
    def package_list(self) -> Path:
        """Return the path of the file that lists debuglab's conda packages, as users may add their own.

        An install writes this file before it unpacks the packages.
        """
        return self.own / "packages"

    @property
    def shell_file(self) -> Path:
        return self.path / "env.sh"

    def record(self) -> dict[str, Any] | None:
        return read_record(self.record_file)

    def state(self) -> str:
        if self.own.is_dir():
            return "complete" if self.record() and self.file_list.exists() else "unfinished"
        is_free = not self.path.exists() or (
            self.path.is_dir() and all(p.name == "lost+found" for p in self.path.iterdir())
        )
        return "absent" if is_free else "foreign"

    def listed_files(self) -> list[str]:
        return read_untrusted_file(self.file_list).splitlines()

    def missing_files(self) -> list[str]:
        # Use strings because pathlib is slow: every survey of the host tests about 17,000 paths here.
        return [name for name in self.listed_files() if not os.path.lexists(f"{self.path}/{name}")]

    def host_compiler(self) -> Path | None:
        return next(self.path.glob("bin/*-conda-linux-gnu-g++"), None)
