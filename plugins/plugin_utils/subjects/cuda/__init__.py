"""Whether CUDA works for an ordinary user, whoever installed the driver."""

from .evidence import CudaInit, cuda_starts
