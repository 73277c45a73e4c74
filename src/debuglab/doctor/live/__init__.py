"""Use cuda-gdb to examine a running program or a GPU core dump, on Linux only."""
