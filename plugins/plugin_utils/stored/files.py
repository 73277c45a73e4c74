"""Read a stored JSON file, and raise a clear error if the file cannot be used."""

import json
from pathlib import Path
from typing import Any

from ...module_utils.shapes import validation_error
from ..core.errors import UserError


def read_json(path: Path, newest_format: int, shape: Any = dict, what: str = "valid") -> dict[str, Any]:
    """Read a JSON file, and check its format number and that it matches the type `shape`.

    If the file's content does not match `shape`, the error message is "PATH is not WHAT", where WHAT is the argument
    `what`.
    """
    try:
        data = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise UserError(f"{path} is not valid JSON: it is truncated or damaged at {where}") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: it is not Unicode text, or is damaged") from error
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise UserError(f"{path} was not written by debuglab: it has no format number")
    if data["format"] > newest_format:
        raise UserError(f"{path} has format {data['format']}, which needs a newer debuglab")
    if fault := validation_error(shape, data):
        raise UserError(f"{path} is not {what}: {fault}")
    return data
