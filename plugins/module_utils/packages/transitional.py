"""Detects Ubuntu's transitional driver packages.

A transitional package has the name and version of a retired driver branch, but it is empty and installs another branch.
"""

import re

_DRIVER_VERSION = re.compile(r"(?:\d+:)?[3-9]\d\d\.\d")
_MODULES_METAPACKAGE = re.compile(r"linux-modules-nvidia-(?!.*\d+\.\d+\.\d+-)")


def may_be_transitional(name: str, version: str) -> bool:
    return bool(_DRIVER_VERSION.match(version) or _MODULES_METAPACKAGE.match(name))


def is_transitional(name: str, version: str, section: str, summary: str) -> bool:
    """Return True for an empty driver package that only installs another driver branch.

    Newer transitional packages are marked only by their section, and older ones only by their summary.
    """
    is_marked = section.endswith("oldlibs") or "transitional" in summary.lower()
    return is_marked and may_be_transitional(name, version)
