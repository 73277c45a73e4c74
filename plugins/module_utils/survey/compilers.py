"""Finds the host compiler that each CUDA toolkit in /usr/local uses, and the newest GCC that the toolkit accepts."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Any

from ..ownership import is_root, nobody
from ..process import read_untrusted_file, search_path
from .context import Context
from .login import run_at_login


def host_compilers(context: Context) -> dict[str, Any]:
    def major(path: str | Path | None) -> int | None:
        rc, output = context.run(str(path), "-dumpversion") if path else (None, "")
        return int(output.partition(".")[0]) if rc == 0 else None

    toolkits = {}
    for folder in Path("/usr/local").glob("cuda-*.*"):
        limit = re.search(r"__GNUC__ > (\d+)", read_untrusted_file(folder / "include/crt/host_config.h"))
        link = folder / "nvvm/bin/g++"
        toolkits[str(folder)] = {
            "newest": int(limit[1]) if limit else None,
            "linked": link.is_symlink(),
            "linked_major": major(link) if link.exists() else None,
        }
    default = Path("/usr/local/cuda")
    return {
        "system": major(shutil.which("g++", path=search_path())) if toolkits else None,
        "toolkits": toolkits,
        "at_login": _nvcc_at_login(context) if toolkits else None,
        "default": str(default.resolve()) if default.exists() else None,
        "default_is_alternative": not default.exists()
        or (default.is_symlink() and "alternatives" in default.readlink().parts),
    }


def _nvcc_at_login(context: Context) -> dict[str, str] | None:
    """Return the nvcc and CUDA_HOME that a login shell finds, for a user with no personal start-up files.

    Return None if the shell gave no answer.
    """
    ask = (
        r"""printf '\ndebuglab: %s\n' "$(command -v nvcc)" "$CUDA_HOME" """
        r""""$(nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')" """
    )
    # Root runs this as `nobody`. Any user may own that nvcc, and the configured test user may have sudo rights.
    answers = run_at_login(ask, context.timeout, nobody() if is_root() else None).lines
    if len(answers) != 3:
        return None
    path, home, release = answers
    return {"path": path, "release": release, "home": home and os.path.realpath(home)}
