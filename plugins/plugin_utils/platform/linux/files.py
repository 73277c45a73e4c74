"""Compare the files that a role wants with the files on the host, and list the changes to make."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TypedDict

from ...core.host import Host
from ..activity import may_reload_systemd
from .found_files import Files, Symlink
from .kernel import Kernels

HEADER = "# Managed by debuglab.\n"
UNITS = "/etc/systemd/system"

# This type maps each path to its wanted content. None means that the file must not exist.
Wanted = Mapping[str, str | Symlink | None]


class FileChanges(TypedDict):
    """The `changes` argument of the write_files module."""

    folders: list[dict[str, str | None]]  # path, mode
    texts: list[dict[str, str]]  # path, text
    links: list[dict[str, str]]  # path, target
    removals: list[str]
    reload_systemd: bool


def differing(wanted: Wanted, host: Host) -> Wanted:
    found = host.read(Files)
    return {path: content for path, content in wanted.items() if not found.has(path, content)}


def faults(wanted: Wanted, host: Host) -> list[str]:
    found = host.read(Files).contents
    return [
        f"{path} is {'there' if content is None else 'different' if path in found else 'missing'}"
        for path, content in differing(wanted, host).items()
    ]


def changes(wanted: Wanted, host: Host) -> FileChanges | None:
    return to_file_changes(differing(wanted, host), host)


def to_file_changes(to_change: Wanted, host: Host) -> FileChanges | None:
    """Return the input of the write_files module for these files, or None if there is nothing to change."""
    if not to_change:
        return None
    folders = sorted(
        {str(PurePosixPath(path).parent) for path, content in to_change.items() if content is not None}
    )
    return {
        # Set the mode only on debuglab's own folders. System folders keep their current mode.
        "folders": [{"path": folder, "mode": "0755" if "debuglab" in folder else None} for folder in folders],
        "texts": [{"path": path, "text": text} for path, text in to_change.items() if isinstance(text, str)],
        "links": [
            {"path": path, "target": link.target}
            for path, link in to_change.items()
            if isinstance(link, Symlink)
        ],
        "removals": [path for path, content in reversed(list(to_change.items())) if content is None],
        "reload_systemd": any(path.startswith(UNITS) for path in to_change)
        and host.read(Kernels).systemd
        and may_reload_systemd(host),
    }
