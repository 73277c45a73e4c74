"""Fetch PowerShell for Windows and NVIDIA's programs for Windows, once for all tests."""

import zipfile

from tests.lab import cache
from tests.wine import download_wheels, install_from_conda

POWERSHELL = "powershell=7.5"
RELEASE = "13.5"
_WHEELS = [f"nvidia-cuda-{part}=={RELEASE}.*" for part in ("nvcc", "crt", "runtime", "sanitizer-api")]


def powershell():
    def build(folder):
        install_from_conda(folder / "prefix", POWERSHELL)

    return cache.cached("windows-powershell", POWERSHELL, build) / "prefix/powershell"


def toolkit():
    """Return a folder with the wheels' files, at the places where NVIDIA's installer puts them."""

    def build(folder):
        download_wheels(folder, "--no-deps", *_WHEELS)
        for wheel in list(folder.glob("*.whl")):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)
            wheel.unlink()
        root = folder / "nvidia/cu13"
        (root / "compute-sanitizer").mkdir()
        (root / "bin/compute-sanitizer.exe").rename(root / "compute-sanitizer/compute-sanitizer.exe")

    return cache.cached("windows-toolkit", str(_WHEELS), build) / "nvidia/cu13"
