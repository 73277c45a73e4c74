"""The cause of a failure, as the error tables and the proofs describe it."""

from __future__ import annotations

from typing import NamedTuple


class Cause(NamedTuple):
    id: str
    meaning: str
    remedy: str
