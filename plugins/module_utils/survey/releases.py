"""The toolkit's releases as users meet them: what `module load` gives, and who uses one that is not listed."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Any

from .. import process
from ..ownership import is_root, nobody
from ..packages.system import uses_rpm
from ..toolkit_releases import Installed, users_of
from .context import Context
from .files import text_of

_FOLDERS = ("/etc/modulefiles", "/etc/lmod/modules", "/etc/environment-modules/modules")
_MOST_MODULES = 16
# One line for each module: its name, and the releases of the nvcc on the PATH and of the one in CUDA_HOME.
_LOAD_EACH = rf"""
type module >/dev/null 2>&1 || {{ echo; echo "debuglab: no module command"; exit; }}
release() {{ "$1" --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p'; }}
module unload cuda >/dev/null 2>&1
names=$(module -t avail cuda/ 2>&1 | sed -En 's|^(cuda/[0-9]+\.[0-9]+)([ (].*)?$|\1|p' |
    sort -urV | head -{_MOST_MODULES})
for name in cuda $names; do
    (module load "$name" >/dev/null 2>&1 && echo "debuglab: $name,$(release nvcc),$(release "$CUDA_HOME/bin/nvcc")")
done
echo "debuglab: done"
"""


def modules(context: Context) -> dict[str, Any]:
    paths = [path for folder in _FOLDERS for path in Path(folder, "cuda").glob("*") if path.is_file()]
    files = {str(path): text_of(path)[:4096] for path in paths}
    # A snapshot asks for no modules, and must be able to judge those that we wrote.
    is_asked = context.options.get("modules") or (is_root() and "by debuglab" in "".join(files.values()))
    return {"files": files, **(_load_each(context) if is_asked else {})}


def _load_each(context: Context) -> dict[str, Any]:
    # As nobody, with no start-up files of their own. Lmod keeps a cache in the home folder.
    user = nobody() if is_root() else None
    with tempfile.TemporaryDirectory(prefix="debuglab-") as home:
        if user:
            os.chown(home, user.pw_uid, user.pw_gid)
        env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": home, "SHELL": "/bin/bash"}
        output = process.run(["/bin/bash", "-lc", _LOAD_EACH], context.timeout, env, user, Path("/")).output
    said = re.findall(r"(?m)^debuglab: (.*)", output)
    if said[-1:] not in (["done"], ["no module command"]):
        raise OSError(f"a login shell did not get through `module load`: {output.strip()[-200:]}")
    loaded = {name: releases for name, *releases in (line.split(",") for line in said[:-1])}
    return {"has_command": said[-1] == "done", "loaded": loaded}


def unlisted(context: Context) -> dict[str, Any]:
    """By release. The checks know which of these is the default one, if the inventory does not say."""
    listed = context.options.get("listed_releases")
    if listed is None:
        return {}
    installed = Installed(uses_rpm())
    return {
        release: {"packages": names, "needed_by": installed.needing(names), "users": users_of(release)}
        for release, names in installed.by_release().items()
        if release not in listed
    }
