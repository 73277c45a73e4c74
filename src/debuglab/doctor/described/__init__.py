"""Read projects that have no saved compile commands, from their build scripts or from a dry run (--trust).

The readers in this package understand only a part of each build system's language. A value that a reader can't work
out is replaced by a marker (a gap, see gaps.py), and may lead to an `unknown` finding.
"""
