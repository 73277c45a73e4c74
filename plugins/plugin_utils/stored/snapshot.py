"""Read an inventory that a snapshot of format 1 wrote."""

from collections.abc import Collection, Mapping
from typing import Any


def is_old_snapshot(values: Mapping[str, Any]) -> bool:
    """Return True for a snapshot of format 1, which could contain variables that have no effect on its hosts."""
    return bool(values["debuglab_snapshot_format"] == 1)


def roles_ignored_by_old_snapshot(
    values: Mapping[str, Any], roles: Collection[str], roles_of_profile: Collection[str]
) -> list[str]:
    """Return the roles whose variables must not make those roles managed.

    A snapshot of format 1 could contain variables of a role outside its profile, and did not turn that role off.
    """
    return [role for role in roles if role not in roles_of_profile] if is_old_snapshot(values) else []
