"""Find cuda-gdb on this machine."""

import shutil
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.module_utils import process
from ansible_collections.debuglab.cuda.plugins.module_utils.conda_folder import Folder
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions.evidence import Tool

_SECONDS = 20


def local_debugger(named: str | None, wanted: Version | None) -> Tool | None:
    """Return a local cuda-gdb. If several are installed, prefer the cuda-gdb of the wanted CUDA release."""
    own = Folder.at(None).path / "bin"
    folders = [own, *sorted(Path("/usr/local").glob("cuda*/bin"))]
    places = [shutil.which(named or "cuda-gdb")]
    places += [] if named else [shutil.which("cuda-gdb", path=folder) for folder in folders]
    tools = []
    for path in dict.fromkeys(filter(None, places)):
        rc, output = process.run([path, "--version"], _SECONDS)
        tools.append(Tool.parse({"path": str(Path(path).absolute()), "rc": rc, "output": output}))
    return max(
        tools, key=lambda t: (bool(t.version and t.version.release == wanted), bool(t.version)), default=None
    )
