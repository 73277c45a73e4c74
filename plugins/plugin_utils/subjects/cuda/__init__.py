"""Test whether CUDA works for an ordinary user, even if debuglab did not install the driver."""

from .evidence import CudaInit, cuda_starts
