"""Wanted files against found ones."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TypedDict

from ...core.host import Host
from ..activity import may_reload_systemd
from .found_files import Files, Symlink
from .kernel import Kernels

HEADER = "# Managed by debuglab.\n"
UNITS = "/etc/systemd/system"

# None stands for a file that must not be there.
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
    return writing(differing(wanted, host), host)


def writing(due: Wanted, host: Host) -> FileChanges | None:
    """The input of the write_files module, or None if it has nothing to do."""
    if not due:
        return None
    folders = sorted(
        {str(PurePosixPath(path).parent) for path, content in due.items() if content is not None}
    )
    return {
        # The system's own folders keep the mode that they have.
        "folders": [{"path": folder, "mode": "0755" if "debuglab" in folder else None} for folder in folders],
        "texts": [{"path": path, "text": text} for path, text in due.items() if isinstance(text, str)],
        "links": [
            {"path": path, "target": link.target} for path, link in due.items() if isinstance(link, Symlink)
        ],
        "removals": [path for path, content in reversed(list(due.items())) if content is None],
        "reload_systemd": any(path.startswith(UNITS) for path in due)
        and host.read(Kernels).systemd
        and may_reload_systemd(host),
    }
