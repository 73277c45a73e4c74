"""Manage Visual Studio, or the Visual Studio Build Tools, with the C++ workload."""

from ...core.subject import Subject
from . import windows, windows_plan

SUBJECT = Subject(
    role="visual_studio",
    order=10,  # before the toolkit, whose installer integrates only with an installed Visual Studio
    profiles=("debug_host",),
    survey={"windows": windows.survey_arguments},
    plans={"windows": windows_plan.plan},
    snapshot={"windows": windows.describe},
)
