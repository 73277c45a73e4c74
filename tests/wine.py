"""Programs for Windows under Debian 13's Wine, in a chroot with no network.

Debian 12's Wine 8 can't load cramjam.
"""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from tests.lab import cache, images, processes, unavailable
from tests.playbooks import ROOT

_CONTAINED = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
_DECLARED = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
_ON_WINDOWS = [
    f"{r.name}{r.specifier}"
    for r in _DECLARED
    if not r.marker or r.marker.evaluate({"sys_platform": "win32"})
] + ["hatchling"]  # for an install from a clone
# $1 is the tree and $2 the test's folder, which takes all that is written.
_MOUNT = """
mkdir -p "$2"/upper "$2"/work "$2"/root
mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2"/root
mount -t proc proc "$2"/root/proc
mount --bind "$2"/lab "$2"/root/root/.wine/drive_c/lab
shift 2
exec "$@"
"""
_WINE, _SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"


def why_no_wine():
    return unavailable() or (None if shutil.which("micromamba") else "there is no micromamba")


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


def install_from_conda(prefix, package):
    options = ["-q", "-y", "--always-copy", "-c", "conda-forge", "--platform", "win-64"]
    processes.output(["micromamba", "create", *options, "-p", prefix, package])


def download_wheels(folder, *arguments):
    download = ["download", "-q", "--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
    processes.output([sys.executable, "-m", "pip", *download, "-d", folder, *arguments])


def _build_python(folder):
    install_from_conda(folder / "python", "python=3.11")
    download_wheels(folder / "wheels", *_ON_WINDOWS)


class _Chroot:
    """`folder` is C:\\lab, where each command starts."""

    def __init__(self, scratch):
        self.scratch, self.folder = scratch, scratch / "lab"
        tree = cache.cached("wine", "trixie wine64", _build_system)
        self._mounted = [*_CONTAINED, "--net", "sh", "-ec", _MOUNT, "sh", tree, scratch]

    def _inside(self, disabled_dlls):
        settings = ["HOME=/root", "LC_ALL=C.UTF-8", "WINEDEBUG=-all", f"WINEDLLOVERRIDES={disabled_dlls}="]
        return ["chroot", self.scratch / "root", "env", "-i", "-C", "/root/.wine/drive_c/lab", *settings]


class Wine(_Chroot):
    """Has conda-forge's Python for Windows. Wine starts again for each command."""

    def __init__(self, scratch):
        super().__init__(scratch)
        shutil.copytree(cache.cached("windows-python", str(_ON_WINDOWS), _build_python), self.folder)

    def run(self, *words, stdin=b""):
        command = [*self._mounted, *self._inside("mscoree,mshtml"), _WINE, *words]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=600, check=False)


class RunningWine(_Chroot):
    """Keeps running between commands, as Windows does.

    `launcher` is the command that starts a program in it, and `drive` is its drive C:.
    """

    def __enter__(self):
        self.folder.mkdir(exist_ok=True)
        self._keeper = subprocess.Popen(
            [*self._mounted, "sh", "-c", "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        if not self._keeper.stdout.readline():
            raise RuntimeError("Wine's tree could not be mounted")
        self.drive = Path(f"/proc/{self._keeper.pid}/root{self.scratch}/root/root/.wine/drive_c")
        spaces = f"/proc/{self._keeper.pid}/ns"
        enter = [
            "nsenter",
            f"--mount={spaces}/mnt",
            f"--net={spaces}/net",
            f"--pid={spaces}/pid_for_children",
        ]
        # .NET needs mscoree.
        self._enter = [*enter, *map(str, self._inside("mshtml"))]
        self.launcher = [*self._enter, _WINE]
        self._boot()
        return self

    def __exit__(self, *_):
        # The end of its first process ends every process in the PID namespace.
        self._keeper.communicate()

    def _call(self, *words):
        # Wine's own services would keep a pipe open.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run([*self._enter, *words], timeout=600, check=True, **quiet)

    def _boot(self):
        self._call(_SERVER, "--persistent")
        self._call(_WINE, "cmd", "/c", "exit")

    def restart(self):
        self._call(_SERVER, "--kill")
        self._call(_SERVER, "--wait")
        self._boot()

    def run(self, *words):
        return subprocess.run(
            [*self.launcher, *words], input=b"", capture_output=True, timeout=600, check=False
        )
