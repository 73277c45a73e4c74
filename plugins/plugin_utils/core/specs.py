"""Read the roles' argument specs. Only these specs define the name, type, default and help of each variable."""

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
    import yaml  # imported here so that `debuglab explain`, which reads no specs, starts quickly

    text = (COLLECTION_ROOT / "roles" / role / "meta/argument_specs.yml").read_text(encoding="utf-8")
    return dict(yaml.load(text, yaml.CSafeLoader)["argument_specs"]["main"])
