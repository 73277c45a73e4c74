"""The proof tests a host by stopping at a real breakpoint in a kernel.

These modules check the saved results of the breakpoint test.
"""

from ...core.subject import Subject
from ..gpu import debugging_wanted
from .failures import with_cause
from .sample_project import (
    SampleEdits,
    find_edits,
    missing_project_files,
    project_files,
    removable_project_files,
)
from .validity import reason_to_skip, valid_breakpoints

SUBJECT = Subject(probes=("dcgm",), probes_when=debugging_wanted, condense={SampleEdits.PROBE: find_edits})
