"""Write the pages of the manual that come from the code: `make docs`."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.catalogue import catalogue
from ansible_collections.debuglab.cuda.plugins.plugin_utils.model.desired import ROLES
from ansible_collections.debuglab.cuda.plugins.plugin_utils.specs import role_spec

_VARIABLES = """# Variables

<!-- Generated from roles/*/meta/argument_specs.yml by `make docs`. -->

These are ordinary Ansible variables, and all are checked before any change. An empty value is the same as none, and
the letter case of a choice does not matter. Put versions in quotes: YAML reads a bare `12.10` as 12.1, so a number
that could have lost a zero is refused.
"""
_CHECKS = """# Checks

<!-- Generated from the checks' declarations by `make docs`. -->

`debuglab explain ID` gives a check's remedy too. A finding has one of these statuses:

| status | meaning |
|---|---|
| `ok` | observed, and as desired |
| `drift` | differs, and a role repairs it |
| `pending` | repaired, and takes effect at the next reboot |
| `blocked` | needs a person |
| `unknown` | could not be observed; says why; never counted as `ok` |

| check | systems | repaired by | why it matters |
|---|---|---|---|
"""


def _cell(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    text = re.sub(r"\b[CVOEM]\(((?:[^()]|\([^()]*\))*)\)", r"`\1`", " ".join(text.split()))
    # In Ansible's markup, a backslash is written twice.
    return text.replace("\\\\", "\\").replace("|", r"\|")


def _option_rows(options: Mapping[str, Any], parent: str = "") -> Iterator[str]:
    for name, option in options.items():
        kind = ", ".join(f"`{choice}`" for choice in option.get("choices", ())) or option.get("elements")
        kind = f"list of {kind}" if option["type"] == "list" else kind or option["type"]
        default = f"`{json.dumps(option['default'])}`" if "default" in option else ""
        default = "required" if option.get("required") else default
        yield f"| `{parent}{name}` | {kind} | {default} | {_cell(option['description'])} |\n"
        yield from _option_rows(
            option.get("options", {}), parent + name + ("[]." if option["type"] == "list" else ".")
        )


def pages() -> dict[Path, str]:
    variables = _VARIABLES
    for role in ("verify", *ROLES):
        spec = role_spec(role)
        variables += (
            f"\n## {role}\n\n{spec['short_description']}. {_cell(spec.get('description', ''))}".rstrip()
        )
        variables += "\n\n| variable | takes | default | meaning |\n|---|---|---|---|\n"
        variables += "".join(_option_rows(spec["options"]))
    checks = _CHECKS + "".join(
        f"| `{check.id}` | {', '.join(check.systems)} | {check.role or ''} | {_cell(check.why)} |\n"
        for check in catalogue()
    )
    return {
        Path(__file__).with_name("variables.md"): variables,
        Path(__file__).with_name("checks.md"): checks,
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
