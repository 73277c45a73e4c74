"""Compare a host with the other hosts of its inventory groups, and with its own earlier reports."""

from .modes import compared_modes, pinned_modes
