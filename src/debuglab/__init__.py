"""The `debuglab` command line. It imports the checks from the debuglab.cuda collection."""
