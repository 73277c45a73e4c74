"""Defines the cause of a failure. The tables of known errors and the proofs (debugger tests) both use this type."""

from __future__ import annotations

from typing import NamedTuple


class Cause(NamedTuple):
    id: str
    meaning: str
    remedy: str
