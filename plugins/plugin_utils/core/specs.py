"""The roles' argument specs: the one source of our variables' names, types, defaults and docs."""

from functools import cache
from pathlib import Path
from typing import Any

COLLECTION_ROOT = Path(__file__).parents[3]

Options = dict[str, dict[str, Any]]


@cache
def role_file(role: str, name: str) -> str:
    """Return the text of roles/ROLE/files/NAME."""
    return (COLLECTION_ROOT / "roles" / role / "files" / name).read_text(encoding="utf-8")


@cache
def role_spec(role: str) -> dict[str, Any]:
    import yaml  # `debuglab explain` needs the checks, and must start quickly without the specs

    text = (COLLECTION_ROOT / "roles" / role / "meta/argument_specs.yml").read_text(encoding="utf-8")
    return dict(yaml.load(text, yaml.CSafeLoader)["argument_specs"]["main"])
