"""Find out whether a host is in use, so that a disruptive change must wait."""

from ...core.subject import Subject, roles_needing_root

SUBJECT = Subject(
    probes=("activity", "files"), probes_when=lambda desired: bool(roles_needing_root(desired, "linux"))
)
