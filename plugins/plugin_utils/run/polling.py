"""Polling that is quick at first, and gentle over hours."""

import time
from collections.abc import Iterator

_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.5, 10


def pause_after(waited: float) -> float:
    return min(max(waited / 10, _SHORTEST_SECONDS), _LONGEST_SECONDS)


def pauses(seconds: float) -> Iterator[None]:
    """Sleeps before each turn of the loop that it drives, until the time is up."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < seconds:
        time.sleep(min(pause_after(waited), seconds - waited))
        yield
