"""Read nvcc's actual command lines from compile_commands.json, Ninja build files or a build log."""
