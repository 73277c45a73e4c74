"""Poll often at first, and less often as the wait gets longer."""

import time
from collections.abc import Iterator

_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 0.5, 10


def pause_after(waited: float) -> float:
    return min(max(waited / 10, _MIN_PAUSE_SECONDS), _MAX_PAUSE_SECONDS)


def pauses(seconds: float) -> Iterator[None]:
    """Sleep and then yield, repeatedly, until `seconds` have passed. Use this as the iterator of a polling loop."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < seconds:
        time.sleep(min(pause_after(waited), seconds - waited))
        yield
