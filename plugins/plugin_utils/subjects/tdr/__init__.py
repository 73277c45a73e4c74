"""Manage Timeout Detection and Recovery (TDR), the Windows feature that resets a GPU that does not respond."""

from ...core.subject import Subject
from ...platform.windows.grants import recorded_grants
from ...platform.windows.settings import survey_places
from . import windows

SUBJECT = Subject(
    role="tdr",
    order=60,
    profiles=("debug_host",),
    strict_values={"tdr_enabled": True, "tdr_delay": 2, "tdr_ddi_delay": None},
    grants={"windows": lambda _, host: recorded_grants(host, "tdr")},
    survey={"windows": lambda _: survey_places("machine", windows.SETTINGS)},
    plans={"windows": windows.plan},
    snapshot={"windows": windows.describe},
    snapshot_trials={"tdr_enabled": (True, False)},
)
