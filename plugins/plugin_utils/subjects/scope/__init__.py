"""Which roles debuglab manages on a host."""

from ...core.subject import Subject
from .rule import for_host, is_skipped, variables_of, with_managed_roles

SUBJECT = Subject(probes=("files",), probes_when=lambda desired: desired.is_administered)
