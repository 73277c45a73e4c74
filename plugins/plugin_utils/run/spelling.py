"""Detect variables that debuglab does not know but that may be meant for debuglab.

This module detects misspelled names, and the variables of the nvidia.nvidia_driver role.
"""

import difflib
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache

from ..subjects.registry import ROLES, all_options

REBOOT_FACT = "debuglab_reboot_required"  # a role sets this fact for the playbook that calls it
_ANSIBLE_PREFIXES = ("ansible_", "inventory_", "_")
# The variables of the nvidia.nvidia_driver role, each with the debuglab variable that has the same purpose.
_NVIDIA_ROLE_VARIABLES = {
    "nvidia_driver_branch": "nvidia_driver_version",
    "nvidia_driver_rhel_branch": "nvidia_driver_version",
    "nvidia_driver_ubuntu_branch": "nvidia_driver_version",
    "nvidia_driver_package_version": "nvidia_driver_version",
    "nvidia_driver_package_state": "nvidia_driver_state",
    "nvidia_driver_ubuntu_install_from_cuda_repo": "nvidia_driver_source",
    "nvidia_driver_persistence_mode_on": "gpu_mode_persistence",
    "nvidia_driver_module_params": "nvidia_driver_module_options",
    "nvidia_driver_skip_reboot": "debuglab_reboot",
    "nvidia_driver_rhel_cuda_repo_baseurl": "debuglab_nvidia_mirror",
    "nvidia_driver_ubuntu_cuda_repo_baseurl": "debuglab_nvidia_mirror",
}


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    near = difflib.get_close_matches(name.lower(), list(known), 1, cutoff)
    return f": did you mean {near[0]}?" if near else ""


def _is_near_miss(typed: str, known_name: str) -> bool:
    """Return True if `typed` looks like a misspelling of a debuglab variable.

    This covers one or two wrong letters, the same words in another order, and a name whose end is missing.
    """
    letters, known_letters = typed.replace("_", ""), known_name.replace("_", "")
    longest = max(len(letters), len(known_letters))
    max_typos = 2 if longest > 12 else 1
    # Do the cheap tests first: SequenceMatcher is slow, and each host has about a thousand pairs of names.
    if (
        abs(len(letters) - len(known_letters)) <= max_typos
        and len(set(letters) - set(known_letters)) <= max_typos
    ):
        alike = difflib.SequenceMatcher(None, letters, known_letters).get_matching_blocks()
        if longest - sum(block.size for block in alike) <= max_typos:
            return True
    is_cut_short = known_name.startswith(typed) and any(typed.startswith(f"{role}_") for role in ROLES)
    is_reordered = len(typed) == len(known_name) and sorted(typed.split("_")) == sorted(known_name.split("_"))
    return is_cut_short or is_reordered


@cache
def misspelling(name: str) -> str | None:
    """Return an error message if `name` looks like a misspelled debuglab variable, or else None.

    A role prefix alone is not enough, because other roles, such as visual_studio_code, use the same prefixes. Only the
    prefix `debuglab_` is reserved for debuglab.
    """
    typed = name.lower()
    if typed.startswith(_ANSIBLE_PREFIXES) or name == REBOOT_FACT:
        return None
    intended = [
        known_name
        for known_name in all_options()
        if typed.startswith("debuglab_") or _is_near_miss(typed, known_name)
    ]
    if not intended:
        return None
    return (
        f"{name} is not a variable of debuglab{suggestion(typed, intended, 0)} "
        "(If it isn't meant for debuglab, list it in debuglab_foreign_variables)"
    )


def nvidia_role_variables(names: Collection[str], given: Collection[str]) -> tuple[tuple[str, str], ...]:
    """Return (NVIDIA's variable, debuglab's variable) for each pair in which only NVIDIA's variable is set."""
    return tuple(
        (nvidia_name, known_name)
        for nvidia_name, known_name in _NVIDIA_ROLE_VARIABLES.items()
        if nvidia_name in names and known_name not in given
    )


def is_foreign(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def unknown_variables(names: Collection[str]) -> tuple[str, ...]:
    """Return a warning for each unknown variable whose name starts with the name of a debuglab role.

    An unknown variable with a role's prefix is not an error, because it may belong to another role.
    """
    prefixes = tuple(f"{role}_" for role in (*ROLES, "verify"))
    return tuple(
        f"{name} is not a variable of debuglab, so debuglab ignores it"
        f"{suggestion(name, all_options(), 0.8) or '.'} "
        "If it belongs to another role, list it in debuglab_foreign_variables"
        for name in sorted(names)
        if name.lower().startswith(prefixes) and name not in _NVIDIA_ROLE_VARIABLES
    )
