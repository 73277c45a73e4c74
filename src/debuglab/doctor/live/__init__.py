"""What cuda-gdb itself says: of the user's program as it runs, and of a GPU core dump. For Linux alone."""
