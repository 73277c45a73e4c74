"""Builds a .deb of an installed package from its files on disk, as dpkg-repack does.

The repository may no longer have the installed version, and the host may have no network, but the installed files are
always available. See deb(5) for the format.
"""

from __future__ import annotations

import hashlib
import io
import os
import re
import tarfile
from pathlib import Path
from typing import BinaryIO, Callable

# dpkg adds these fields to its status database. They do not belong in a package's control file.
_DATABASE_ONLY_FIELDS = re.compile(r"(?m)^(?:Status|Conffiles|Config-Version|Triggers-\w+):.*\n(?: .*\n)*")
_CONFFILE = re.compile(r"(?m)^ (/.*) ([0-9a-f]{32})$")
_DIVERTED = re.compile(r"(?:locally diverted|diverted by \S+) to: (.*)")
_HEADER_SIZE = 60


def files_of(listing: str) -> dict[str, Path]:
    """Parse the output of `dpkg-query --listfiles`, and map each packaged path to its real location on disk."""
    places: dict[str, Path] = {}
    last = ""
    for line in listing.splitlines():
        if line.startswith("/"):
            places[last := line] = Path(line)
        elif diverted := _DIVERTED.fullmatch(line):
            places[last] = Path(diverted[1])
    return {name: place for name, place in places.items() if os.path.lexists(place)}


def write_deb(target: Path, status: str, control_files: list[Path], files: dict[str, Path]) -> None:
    """Write a .deb to `target`.

    `status` is the output of `dpkg-query --status`, and `control_files` come from `dpkg-query --control-path`.
    """
    status = status.strip() + "\n"
    conffiles = {name: digest for name, digest in _CONFFILE.findall(status) if name in files}

    def write_control(archive: tarfile.TarFile) -> None:
        _add_text(archive, _plain_entry("./control"), _DATABASE_ONLY_FIELDS.sub("", status).encode())
        if conffiles:
            _add_text(archive, _plain_entry("./conffiles"), "".join(f"{n}\n" for n in conffiles).encode())
        for file in control_files:
            archive.add(file, f"./{file.name.rpartition('.')[2]}")

    def write_data(archive: tarfile.TarFile) -> None:
        folders = {str(Path(name).parent) for name in files}
        entries = []
        for name, place in files.items():
            # With a merged /usr, a packaged folder such as /lib is a symbolic link on disk. Store it as a folder.
            entries.append(
                (archive.gettarinfo(place.resolve() if name in folders else place, f".{Path(name)}"), name)
            )
        # Add symbolic links last, because dpkg needs a link's target to come before the link.
        for entry, name in sorted(entries, key=lambda row: row[0].issym()):
            if name in conffiles and entry.isreg():
                _add_text(archive, entry, _conffile_content(files[name].read_bytes(), conffiles[name]))
            elif entry.isreg():
                with files[name].open("rb") as content:
                    archive.addfile(entry, content)
            else:
                archive.addfile(entry)

    with target.open("wb") as deb:
        deb.write(b"!<arch>\n" + _header("debian-binary", 4) + b"2.0\n")
        _add_member(deb, "control.tar", write_control)
        _add_member(deb, "data.tar", write_data)


def _conffile_content(text: bytes, shipped_digest: str) -> bytes:
    """Return the content to pack for a configuration file, with a newline added if the file was edited.

    The added newline makes dpkg still see the file on disk as edited, so that a later upgrade does not overwrite the
    file without asking.
    """
    is_edited = hashlib.md5(text, usedforsecurity=False).hexdigest() != shipped_digest
    return text + b"\n" if is_edited else text


def _plain_entry(name: str) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.uname = entry.gname = "root"
    return entry


def _add_text(archive: tarfile.TarFile, entry: tarfile.TarInfo, text: bytes) -> None:
    entry.size = len(text)
    archive.addfile(entry, io.BytesIO(text))


def _header(name: str, size: int) -> bytes:
    return f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode()


def _add_member(deb: BinaryIO, name: str, write: Callable[[tarfile.TarFile], None]) -> None:
    """Append a tar archive to the .deb, and then fill in its size in the header.

    Writing the size afterwards avoids a temporary copy, which for a driver would be about a gigabyte.
    """
    start = deb.tell()
    deb.write(_header(name, 0))
    with tarfile.open(fileobj=deb, mode="w|", format=tarfile.GNU_FORMAT) as archive:
        write(archive)
    end = deb.tell()
    deb.seek(start)
    deb.write(_header(name, end - start - _HEADER_SIZE))
    deb.seek(end)
