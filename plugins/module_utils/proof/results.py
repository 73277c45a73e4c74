"""Texts of proof (debugger test) results that both the host and the controller use."""

from __future__ import annotations

from ..cause import Cause

FAULT_MISSED = Cause(
    "fault_missed",
    "It did not report the planted fault.",
    "Use the Compute Sanitizer that came with this nvcc.",
)
COUNTERS_NOT_REACHED = "another user did not get as far as the counters"
