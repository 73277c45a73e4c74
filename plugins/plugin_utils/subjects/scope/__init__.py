"""Which roles debuglab manages on a host."""

from ...core.subject import Subject
from .rule import (
    for_host,
    is_skipped,
    unmet_prerequisites,
    variables_of,
    variables_with_prerequisites,
    with_managed_roles,
)

SUBJECT = Subject(probes=("files",), probes_when=lambda desired: desired.is_administered)
