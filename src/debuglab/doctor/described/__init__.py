"""Read projects that have no saved compile commands, from their build scripts or from a dry run (--trust).

These readers understand only a part of each language. A value that they can't work out is marked as a gap (see
gaps.py), and may lead to an `unknown` finding.
"""
