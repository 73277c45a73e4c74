"""Read a saved survey, which holds the data collected from a host and the host's desired state at that time."""

from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict, cast

from ...module_utils import formats
from ...module_utils.shapes import ShapeError, load
from ..core.errors import UserError
from ..core.specs import Options
from .files import read_json
from .survey_format_1 import to_format_2
from .texts import Time, VersionText

_TYPES = {"str": str, "int": int, "bool": bool, "dict": dict, "float": float}


class _Probes(TypedDict):
    """The results of the probes, which are the functions that collect facts from a host.

    Each result is validated later, when a check first reads it.
    """

    family: Literal["linux", "windows"]


class _Rerun(TypedDict):
    options: list[str]
    withheld: list[str]


class SavedSurvey(TypedDict):
    format: int
    time: Time
    is_controller: bool
    desired: dict[str, Any]
    given: list[str]  # the names of the variables that the inventory set
    groups: list[str]
    rerun: _Rerun
    survey: _Probes


def shape_of(options: Options) -> Any:
    """Return a TypedDict for the values that Ansible's validator returns for these options of an argument spec."""
    keys = {}
    for name, option in options.items():
        is_list = option.get("type") == "list"
        shape: Any = _TYPES.get(option.get("elements" if is_list else "type", ""), Any)
        if "options" in option:
            shape = shape_of(option["options"])
        elif shape is str and name.endswith(("_version", "_versions")):
            shape = VersionText
        shape = list[shape] if is_list else shape
        if not option.get("required"):
            shape = NotRequired[shape if option.get("default") is not None else shape | None]
        keys[name] = shape
    return cast(Any, TypedDict)("Variables", keys)


def in_newest_format(saved: dict[str, Any]) -> dict[str, Any]:
    return to_format_2(saved) if saved.get("format") == 1 else saved


def read_survey(path: Path, variables: Any) -> SavedSurvey:
    """Read and validate a saved survey (the data collected from a host).

    `variables` is the type that its desired state must match.
    """
    saved = in_newest_format(read_json(path, formats.SURVEY))
    try:
        survey = load(SavedSurvey, saved)
        load(dict[str, variables], {"desired": survey["desired"]})
    except ShapeError as error:
        raise UserError(f"{path} is not a valid survey: {error}") from None
    return survey
