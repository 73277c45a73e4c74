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
_TOOLKIT_PATH_ENTRY = re.compile(r'(\\CUDA\\v[0-9.]+|%CUDA_PATH\w*%)\\bin\\?"?$', re.IGNORECASE)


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


def path_with(folder: str, host: Host) -> Setting | None:
    """Return a Path value in which this toolkit comes before all other toolkits, or None if it already does.

    The other entries of Path keep their order.
    """
    entries, bin_folder = _entries(host), rf"{folder}\bin"
    first = next((e for e in entries if _TOOLKIT_PATH_ENTRY.search(e) or same_path(e, bin_folder)), None)
    if first and (same_path(first, bin_folder) or same_path(first, r"%CUDA_PATH%\bin")):
        return None
    entries = [entry for entry in entries if entry and not same_path(entry, bin_folder)]
    entries.insert(entries.index(first) if first else len(entries), bin_folder)
    return replace(PATH, data=";".join(entries))


def path_without(folders: list[str], host: Host) -> Setting | None:
    entries = _entries(host)
    kept = [entry for entry in entries if not any(same_path(entry, rf"{folder}\bin") for folder in folders)]
    return None if kept == entries else replace(PATH, data=";".join(kept))
