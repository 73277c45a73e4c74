"""The next boot of a Linux host. The running boot is the evidence for all that has not changed since."""

from ...core.subject import Subject

SUBJECT = Subject(
    probes=("boot", "kernels", "driver_files", "units", "fabric"),
    probes_when=lambda desired: desired.is_administered,
)
