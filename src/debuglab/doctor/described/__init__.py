"""Builds that have left no commands: what is plain in their files, or, with --trust, their tool's dry run.

No reader here is a whole parser of its language. What it can't follow becomes a gap, and so `unknown`.
"""
