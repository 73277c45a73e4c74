"""Finds which CUDA toolkit `module load` gives to users, and who uses releases that the inventory does not list."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..modulefile_text import modulefile_evidence
from ..ownership import is_root, nobody
from ..packages.system import uses_rpm
from ..toolkit_releases import Installed, users_of
from .context import Context
from .files import text_of
from .login import run_at_login

_FOLDERS = ("/etc/modulefiles", "/etc/lmod/modules", "/etc/environment-modules/modules")
_MAX_MODULES = 16
# This script prints one line for each environment module: its name, the release of the nvcc on the PATH, and the
# release of the nvcc in CUDA_HOME. It loads each name instead of trusting the list of modules, because `module load
# cuda/13.0` also loads a module that is listed as cuda/13.0.2.
_LOAD_EACH = rf"""
echo
type module >/dev/null 2>&1 || {{ echo "debuglab: no module command"; exit; }}
release() {{ "$1" --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p'; }}
module unload cuda >/dev/null 2>&1
names=$({{ ls -d /usr/local/cuda-*; module -t avail cuda/; }} 2>&1 |
    sed -En 's,^(cuda/|/usr/local/cuda-)([0-9]+\.[0-9]+).*,cuda/\2,p' | sort -urV | head -{_MAX_MODULES})
for name in cuda $names; do
    (module load "$name" >/dev/null 2>&1 && echo "debuglab: $name,$(release nvcc),$(release "$CUDA_HOME/bin/nvcc")")
done
echo "debuglab: done"
"""


def modules(context: Context) -> dict[str, Any]:
    paths = [path for folder in _FOLDERS for path in Path(folder, "cuda").glob("*") if path.is_file()]
    files = {str(path): modulefile_evidence(text_of(path)) for path in paths}
    # Also load the modules if debuglab wrote a modulefile. A snapshot of the host does not ask for modules, but it
    # must be able to check these.
    is_asked = context.options.get("modules") or (is_root() and any(row["header"] for row in files.values()))
    return {"files": files, **(_load_each(context) if is_asked else {})}


def _load_each(context: Context) -> dict[str, Any]:
    rc, lines = run_at_login(_LOAD_EACH, context.timeout, nobody() if is_root() else None)
    if lines[-1:] not in (["done"], ["no module command"]):
        how = "it timed out" if rc is None else f"it exited with {rc}"
        raise OSError(f"a login shell did not get through `module load`: {how}")
    loaded = {name: releases for name, *releases in (line.split(",") for line in lines[:-1])}
    return {"has_command": lines[-1] == "done", "loaded": loaded}


def unlisted(context: Context) -> dict[str, Any]:
    """Return the packages and users of each installed CUDA release that the inventory does not list.

    If the inventory names no default CUDA release, the result can include the release that debuglab installs by
    default. The checks, which run on the controller, know which CUDA release is the default.
    """
    listed = context.options.get("listed_releases")
    if listed is None:
        return {}
    installed = Installed(uses_rpm())
    return {
        release: {"packages": names, "needed_by": installed.dependents_of(names), "users": users_of(release)}
        for release, names in installed.by_release().items()
        if release not in listed
    }
