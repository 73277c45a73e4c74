"""conda-forge's Python for Windows under Debian 13's Wine, in a chroot with no network.

Debian 12's Wine 8 can't load cramjam.
"""

import shutil
import subprocess
import sys
import tomllib

from packaging.requirements import Requirement

from tests.lab import cache, images, processes
from tests.playbooks import ROOT

_CONTAINED = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
_DECLARED = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
_ON_WINDOWS = [
    f"{r.name}{r.specifier}"
    for r in _DECLARED
    if not r.marker or r.marker.evaluate({"sys_platform": "win32"})
] + ["hatchling"]  # for an install from a clone
# $1 is the tree and $2 the test's folder, which takes all that is written.
_ENTER = """
mkdir -p "$2"/upper "$2"/work "$2"/root
mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2"/root
mount -t proc proc "$2"/root/proc
mount --bind "$2"/lab "$2"/root/root/.wine/drive_c/lab
root="$2"/root; shift 2
exec chroot "$root" env -i -C /root/.wine/drive_c/lab HOME=/root LC_ALL=C.UTF-8 WINEDEBUG=-all \
    WINEDLLOVERRIDES='mscoree,mshtml=' /usr/lib/wine/wine64 "$@"
"""


def _build_system(folder):
    images.copy_debian("trixie", folder)
    script = """
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/wine
apt-get install -y --no-install-recommends wine64 && apt-get clean
mount -t proc proc /proc
WINEDLLOVERRIDES='mscoree,mshtml=' /usr/lib/wine/wine64 wineboot --init && /usr/lib/wine/wineserver --wait
mkdir /root/.wine/drive_c/lab
"""
    processes.output([*_CONTAINED, "chroot", folder, "env", "HOME=/root", "sh", "-ec", script])


def _build_python(folder):
    create = [
        "micromamba",
        "create",
        "-q",
        "-y",
        "--always-copy",
        "-c",
        "conda-forge",
        "--platform",
        "win-64",
    ]
    processes.output([*create, "-p", folder / "python", "python=3.11"])
    download = ["download", "-q", "--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
    processes.output([sys.executable, "-m", "pip", *download, "-d", folder / "wheels", *_ON_WINDOWS])


class Wine:
    """`folder` is C:\\lab, where each command starts."""

    def __init__(self, scratch):
        self._scratch, self.folder = scratch, scratch / "lab"
        self._tree = cache.cached("wine", "trixie wine64", _build_system)
        shutil.copytree(cache.cached("windows-python", str(_ON_WINDOWS), _build_python), self.folder)

    def run(self, *words, stdin=b""):
        command = [*_CONTAINED, "--net", "sh", "-ec", _ENTER, "sh", self._tree, self._scratch, *words]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=600, check=False)
