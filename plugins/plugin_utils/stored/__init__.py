"""The types of the files that debuglab stores. Only this package contains code for older formats of those files."""
