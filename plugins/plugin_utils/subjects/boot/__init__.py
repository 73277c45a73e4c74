"""Predict whether the GPUs of a Linux host will work after the next boot.

A file that has not changed since the last boot is assumed to work as it did in that boot.
"""

from ...core.subject import Subject

SUBJECT = Subject(
    probes=("boot", "kernels", "driver_files", "units", "fabric"),
    probes_when=lambda desired: desired.is_administered,
)
