"""The GPUs themselves: whether there is one, and whether a debugger can stop it."""

from .checks import debugging_wanted, for_each_gpu
