"""The `debuglab` command line, which imports its checks from the debuglab.cuda collection."""
