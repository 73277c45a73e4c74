"""Files that we write on the controller: each in one step, and our own with a format number."""

import json
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils.atomic import write_atomic
from .errors import UserError
from .shapes import departure

FORMAT = 1


def replace_file(path: Path, data: bytes, mode: int = 0o666, is_private: bool = False) -> None:
    """All or nothing. A link stays a link, and a file that is there keeps its mode unless it is to be private."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_private:
        write_atomic(path, data, 0o600)
    elif path.exists():
        write_atomic(path, data, stat.S_IMODE(path.stat().st_mode))
    else:
        write_atomic(path, data, mode, apply_umask=True)


def write_text(path: Path, text: str, is_private: bool = False) -> None:
    replace_file(path, text.encode(errors="backslashreplace"), is_private=is_private)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        write_text(folder / name, text)


def read_json(path: Path, shape: Any = dict, what: str = "whole") -> dict[str, Any]:
    """`shape` is as in shapes.py, and `what` says what a file of that shape is."""
    try:
        data = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise UserError(f"{path} is not whole JSON: it is cut short or damaged at {where}") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not whole JSON: it is not Unicode text, or is damaged") from error
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise UserError(f"{path} was not written by debuglab: it has no format number")
    if data["format"] > FORMAT:
        raise UserError(f"{path} has format {data['format']}, which needs a newer debuglab")
    if fault := departure(data, shape):
        raise UserError(f"{path} is not {what}: {fault}")
    return data
