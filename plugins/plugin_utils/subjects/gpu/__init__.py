"""Checks and helpers for the GPUs themselves."""

from .checks import debugging_wanted, for_each_gpu
