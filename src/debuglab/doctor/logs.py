"""Logs as people send them: of any size, and perhaps compressed, as nvidia-bug-report.sh leaves its own."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

GZIP = b"\x1f\x8b"
_LONGEST_LINE = 1 << 20
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


@contextmanager
def open_log(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as stream:
        try:
            yield (
                cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if stream.peek(2).startswith(GZIP) else stream
            )
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path} is cut short or damaged: {error}") from error


def lines_of(path: Path, marks: tuple[str, ...]) -> Iterator[str]:
    """Without colours and line ends. Those before the first that holds one of the marks are left empty."""
    with open_log(path) as log:
        encoding = json.detect_encoding(log.read(4))
        log.seek(0)
        text, is_reached = io.TextIOWrapper(log, encoding, "replace"), False
        while line := text.readline(_LONGEST_LINE):
            is_reached = is_reached or any(mark in line for mark in marks)
            yield _COLOUR.sub("", line.rstrip("\n")) if is_reached else ""
