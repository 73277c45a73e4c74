"""Manage the Windows variables CUDA_PATH and Path, which decide the CUDA toolkit that a build uses.

Each CUDA toolkit installer points CUDA_PATH and Path at the release that it installs.
"""

import re
from dataclasses import replace

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.programs import Windows, same_path
from ...platform.windows.settings import Setting
from ...platform.windows.store import Store
from ..versions import stack_of, toolkit_in_use

_KEY = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
CUDA_PATH, PATH = Setting(_KEY, "CUDA_PATH", "String", None), Setting(_KEY, "Path", "ExpandString", None)
_TOOLKIT_FOLDER = r"(\\CUDA\\v[0-9.]+|%CUDA_PATH\w*%)"
# From CUDA 13.0 on, the DLLs are in a folder of their own.
_PROGRAMS, _LIBRARIES = "bin", r"bin\x64"


def usual_folder(host: Host, release: object) -> str:
    return host.read(Windows).expand(rf"%ProgramFiles%\NVIDIA GPU Computing Toolkit\CUDA\v{release}")


def folder_of(desired: Desired, host: Host) -> str:
    """Return the folder in which the wanted toolkit is installed, or will be installed."""
    installed = toolkit_in_use(desired, host)
    return installed.path if installed else usual_folder(host, stack_of(desired, host).toolkit)


def is_managed(desired: Desired, host: Host) -> bool:
    """Return True if debuglab manages CUDA_PATH and Path on this host, and has read their current values."""
    was_read = PATH.place[1] in host.read(Store).registry
    return was_read and desired.wants("cuda_toolkit") and desired["cuda_toolkit_source"] != "existing"


def wanted_variable(desired: Desired, host: Host) -> list[Setting]:
    if not (is_managed(desired, host) and stack_of(desired, host).toolkit):
        return []
    found, folder = CUDA_PATH.found_on(host), folder_of(desired, host)
    return [found if same_path(str(found.data), folder) else replace(CUDA_PATH, data=folder)]


def _entries(host: Host) -> list[str]:
    return str(PATH.found_on(host).data or "").split(";")


def _put_first(entries: list[str], folder: str, subfolder: str) -> list[str]:
    """Return the Path entries, with this toolkit's subfolder before the same subfolder of every other toolkit."""
    wanted = rf"{folder}\{subfolder}"
    of_a_toolkit = re.compile(rf'{_TOOLKIT_FOLDER}\\{re.escape(subfolder)}\\?"?$', re.IGNORECASE)
    first = next((entry for entry in entries if of_a_toolkit.search(entry) or same_path(entry, wanted)), None)
    if first and (same_path(first, wanted) or same_path(first, rf"%CUDA_PATH%\{subfolder}")):
        return entries
    entries = [entry for entry in entries if entry and not same_path(entry, wanted)]
    entries.insert(entries.index(first) if first else len(entries), wanted)
    return entries


def misplaced_folders(desired: Desired, host: Host) -> list[str]:
    """Return the wanted toolkit's subfolders that Path lacks, or lists after those of another toolkit."""
    release, entries = stack_of(desired, host).toolkit, _entries(host)
    needed = [_PROGRAMS, _LIBRARIES] if release and release.major >= 13 else [_PROGRAMS]
    return [name for name in needed if _put_first(entries, folder_of(desired, host), name) != entries]


def corrected_path(desired: Desired, host: Host) -> Setting | None:
    """Return a Path value in which the wanted toolkit comes before all other toolkits, or None if it already does.

    The other entries of Path keep their order.
    """
    entries, misplaced = _entries(host), misplaced_folders(desired, host)
    for subfolder in misplaced:
        entries = _put_first(entries, folder_of(desired, host), subfolder)
    return replace(PATH, data=";".join(entries)) if misplaced else None


def path_without(folders: list[str], host: Host) -> Setting | None:
    entries = _entries(host)
    ours = [rf"{folder}\{subfolder}" for folder in folders for subfolder in (_PROGRAMS, _LIBRARIES)]
    kept = [entry for entry in entries if not any(same_path(entry, path) for path in ours)]
    return None if kept == entries else replace(PATH, data=";".join(kept))
