"""Defines the result texts of the proofs (debugger tests), for use on both the host and the controller."""

from __future__ import annotations

from ..cause import Cause

FAULT_MISSED = Cause(
    "fault_missed",
    "It did not report the planted fault.",
    "Use the Compute Sanitizer that came with this nvcc.",
)
COUNTERS_NOT_REACHED = "another user did not get as far as the counters"
