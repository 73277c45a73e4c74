"""Compute, show and write the project edits of `debuglab doctor --fix`."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from .build import Build
from .files import Text, read_text, relative, rewrite
from .msbuild.fix import fixed_text
from .target import Target


class Repair:
    def __init__(self, builds: Iterable[Build], target: Target) -> None:
        self.before: dict[Path, Text] = {}
        self.after: dict[Path, Text] = {}
        builds = list(builds)
        # If the folder has both .vcxproj files and a Makefile, ignore the Makefile.
        for build in [one for one in builds if one.project.suffix.lower() == ".vcxproj"] or builds:
            path = build.project
            if path.suffix.lower() != ".vcxproj":
                raise UserError(
                    f"--fix edits only .vcxproj files; the findings say what to change in {path.name}"
                )
            if (path.parent / "CMakeFiles").is_dir():
                raise UserError(
                    f"CMake generates {path.name} and would overwrite an edit, so make the change in CMakeLists.txt"
                )
            if build.units:
                self.before.setdefault(path, read_text(path))
                self.after[path] = fixed_text(build, self.after.get(path, self.before[path]), target)
        self.changed = [path for path in self.after if self.after[path] != self.before[path]]

    def diff(self, base: Path) -> list[str]:
        lines: list[str] = []
        for path in self.changed:
            name = relative(path, base)
            old, new = self.before[path].body.splitlines(), self.after[path].body.splitlines()
            lines += difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm="")
        return lines

    def write(self) -> None:
        for path in self.changed:
            if not os.access(path, os.W_OK):
                raise UserError(f"{path} is read-only, so nothing was changed")
            if self.before[path].encode() != path.read_bytes():
                raise UserError(
                    f"{path} changed while debuglab was running, or its encoding can't be kept; nothing was changed"
                )
        for path in self.changed:
            rewrite(path, self.after[path].encode())
