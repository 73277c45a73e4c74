"""The program's own terminal. On the debugger's channel, its text would mix with the debugger's records."""

import os
import select
import shlex
import sys
import threading
import tty
from contextlib import suppress
from typing import Self

_KEPT_BYTES = 1 << 20
_POLL_SECONDS = 0.05


class ProgramOutput:
    """Passes all that the program prints to our standard error, and keeps the end of it."""

    def __enter__(self) -> Self:
        # A terminal and not a pipe, so that the C library holds nothing back when a fault ends the program.
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self._tail, self._is_over = b"", False
        self._copier = threading.Thread(target=self._copy, daemon=True)
        self._copier.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self._copier.join(5)
        if self._tail and not self._tail.endswith(b"\n"):
            self._show(b"\n")
        os.close(self._ours)
        os.close(self._theirs)

    @property
    def text(self) -> str:
        return self._tail.decode(errors="replace")

    def wrapper(self) -> str:
        """For gdb's exec-wrapper: it gives the program our input, this terminal, and the user's own SHELL."""
        source = f"/proc/{os.getpid()}/fd/0"
        try:
            os.close(os.open(source, os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            source = os.devnull
        shell = f"SHELL={shlex.quote(os.environ.get('SHELL', '/bin/sh'))}"
        script = f'{shell}; exec "$@" <{source} >{os.ttyname(self._theirs)} 2>&1'
        return shlex.join(["/bin/sh", "-c", script, "sh"])

    def _copy(self) -> None:
        while (ready := select.select([self._ours], [], [], _POLL_SECONDS)[0]) or not self._is_over:
            if ready:
                data = os.read(self._ours, 65536)
                self._tail = (self._tail + data)[-_KEPT_BYTES:]
                self._show(data)

    def _show(self, data: bytes) -> None:
        with suppress(OSError):
            sys.stderr.write(data.decode(errors="replace"))
            sys.stderr.flush()
