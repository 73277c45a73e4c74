"""Read a log file of any size. The file may be compressed with gzip, as nvidia-bug-report.log.gz is."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from .encoding import BOM, detect_encoding

_GZIP_MAGIC = b"\x1f\x8b"
_MAX_LINE_LENGTH = 1 << 20
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def as_text(stream: io.BufferedReader | gzip.GzipFile) -> IO[str]:
    """Return the log as text, without a byte order mark and with its line ends unchanged."""
    start = stream.peek(io.DEFAULT_BUFFER_SIZE)
    encoding = detect_encoding(start)
    if start.startswith(mark := BOM.encode(encoding)):
        stream.read(len(mark))
    return io.TextIOWrapper(stream, encoding, "replace", newline="")


@contextmanager
def open_log(path: Path) -> Iterator[IO[str]]:
    with path.open("rb") as stream:
        is_compressed = stream.peek().startswith(_GZIP_MAGIC)
        try:
            yield as_text(gzip.GzipFile(fileobj=stream) if is_compressed else stream)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path} is cut short or damaged: {error}") from error


def lines_of(path: Path, marks: tuple[str, ...]) -> Iterator[str]:
    """Yield the lines without colour codes and line ends.

    Every line before the first one that contains a string from `marks` is yielded as an empty line.
    """
    with open_log(path) as log:
        is_reached = False
        while line := log.readline(_MAX_LINE_LENGTH):
            is_reached = is_reached or any(mark in line for mark in marks)
            yield _COLOUR.sub("", line.rstrip("\r\n")) if is_reached else ""
