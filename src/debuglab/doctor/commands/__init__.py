"""nvcc's real command lines, wherever a build has left them: a database, Ninja's files, or a log."""
