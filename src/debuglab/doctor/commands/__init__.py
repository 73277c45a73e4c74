"""Read nvcc's actual command lines from a compilation database, Ninja files or a build log."""
