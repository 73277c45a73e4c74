"""Variables that are not ours, but may be meant for us: near misses, and those of NVIDIA's driver role."""

import difflib
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache

from ..subjects.registry import ROLES, all_options

REBOOT_FACT = "debuglab_reboot_required"  # which a role sets for its caller
_ANSIBLES_OWN = ("ansible_", "inventory_", "_")
# Those of nvidia.nvidia_driver that say something which one of ours says.
_OF_NVIDIAS_ROLE = {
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


def _is_near_miss(typed: str, ours: str) -> bool:
    """A slip of a letter or two, our words in another order, or our name cut short."""
    letters, our_letters = typed.replace("_", ""), ours.replace("_", "")
    longest = max(len(letters), len(our_letters))
    slips = 2 if longest > 12 else 1
    # The matcher is slow, and each host has a thousand pairs to compare.
    if abs(len(letters) - len(our_letters)) <= slips and len(set(letters) - set(our_letters)) <= slips:
        alike = difflib.SequenceMatcher(None, letters, our_letters).get_matching_blocks()
        if longest - sum(block.size for block in alike) <= slips:
            return True
    is_cut_short = ours.startswith(typed) and any(typed.startswith(f"{role}_") for role in ROLES)
    is_reordered = len(typed) == len(ours) and sorted(typed.split("_")) == sorted(ours.split("_"))
    return is_cut_short or is_reordered


@cache
def misspelling(name: str) -> str | None:
    """Other roles share our roles' prefixes, as visual_studio_code does. Only `debuglab_` is ours alone."""
    typed = name.lower()
    if typed.startswith(_ANSIBLES_OWN) or name == REBOOT_FACT:
        return None
    meant = [ours for ours in all_options() if typed.startswith("debuglab_") or _is_near_miss(typed, ours)]
    if not meant:
        return None
    return (
        f"{name} is not a variable of debuglab{suggestion(typed, meant, 0)} "
        "(If it isn't meant for debuglab, list it in debuglab_foreign_variables)"
    )


def untranslated(names: Collection[str], given: Collection[str]) -> tuple[str, ...]:
    """What is said in the words of NVIDIA's role, and not in ours too."""
    return tuple(
        f"{theirs} is a variable of NVIDIA's role, which debuglab does not read; ours is {ours}"
        for theirs, ours in _OF_NVIDIAS_ROLE.items()
        if theirs in names and ours not in given
    )


def is_foreign(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def unknown_variables(names: Collection[str]) -> tuple[str, ...]:
    """Return a warning for each name with the prefix of one of our roles. Another role may own it, so it is allowed."""
    prefixes = tuple(f"{role}_" for role in (*ROLES, "verify"))
    return tuple(
        f"{name} is not a variable of debuglab, so debuglab ignores it"
        f"{suggestion(name, all_options(), 0.8) or '.'} "
        "If it belongs to another role, list it in debuglab_foreign_variables"
        for name in sorted(names)
        if name.lower().startswith(prefixes) and name not in _OF_NVIDIAS_ROLE
    )
