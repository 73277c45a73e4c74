"""Manage the folder into which debuglab installs the CUDA toolkit and the debugging tools from conda-forge."""

from ...core.subject import Subject
from ..versions import uses_conda
from .request import CondaPlan, conda_defaults, conda_plan, conda_undo

SUBJECT = Subject(
    probes=("conda_folder",),
    probes_when=uses_conda,
    survey={"linux": lambda desired: {"prefix": desired["cuda_toolkit_prefix"]}},
)
