"""Write the pages of the manual that come from the code: `make docs`."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.specs import role_spec
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import BY_ROLE, all_options

from debuglab.check_info import CheckInfo
from debuglab.cli.checks import describe_checks

_GENERATED = "<!-- Generated from the roles' meta/argument_specs.yml by `make docs`. -->"
_TABLE_HEAD = "| variable | takes | default | meaning |\n|---|---|---|---|\n"
_COMMON_VARIABLES = (
    "debuglab_profile",
    "nvidia_driver_version",
    "cuda_toolkit_version",
    "cuda_toolkit_source",
    "nsight_tools",
    "debuglab_reboot",
    "debuglab_batch",
    "debug_firewall_clients",
    "nsight_monitor_users",
    "debuglab_state",
)
_VARIABLES = """# Variables

{generated}

These are ordinary Ansible variables, and all are checked before any change. An empty value counts as not set,
except for `debuglab_profile`, where it is refused. The letter case of a choice does not matter.
Put versions in quotes: YAML reads a bare `12.10` as 12.1, so a number
that could have lost a zero is refused.

## The ten that most people need

{common}
## All the others

Each role's page lists its own variables, with an example. The roles run in this order.

| role | what it does | systems | managed by the profiles |
|---|---|---|---|
{roles}
The variables that apply to a whole run (`debuglab_*`: reboots, batches, reports, waivers, mirrors and proxies) and
those of the debugger test are on the page of the [`verify`](../roles/verify/README.md) role.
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


def _systems(role: str) -> str:
    return ", ".join(system.capitalize() for system in BY_ROLE[role].systems)


def _variables_page() -> str:
    common = {name: all_options()[name] for name in _COMMON_VARIABLES}
    roles = "".join(
        f"| [`{role}`](../roles/{role}/README.md) | {role_spec(role)['short_description']} | {_systems(role)} "
        f"| {', '.join(f'`{profile}`' for profile in subject.profiles)} |\n"
        for role, subject in BY_ROLE.items()
    )
    table = _TABLE_HEAD + "".join(_option_rows(common))
    return _VARIABLES.format(generated=_GENERATED, common=table, roles=roles)


def _role_page(role: str, declared: list[CheckInfo]) -> str:
    spec = role_spec(role)
    parts = [f"# debuglab.cuda.{role}\n", f"{_GENERATED}\n"]
    parts.append(f"{spec['short_description']}. {_cell(spec.get('description', ''))}".rstrip() + "\n")
    if role in BY_ROLE:
        parts.append(
            f"Systems: {_systems(role)}. The role also works alone in your own playbook, and supports `--check`.\n"
            "The page of the [`verify`](../verify/README.md) role lists the variables that all roles share.\n\n"
            "The first task reads the host's state and plans the changes: see `ansible-doc debuglab.cuda.plan`.\n"
            "The tasks after the planning task make the changes. The defaults are in `meta/argument_specs.yml`.\n"
            "There is no `defaults/main.yml`, because debuglab must know which variables you have set yourself.\n"
        )
    if "examples" in spec:
        parts.append(f"## Example\n\n```yaml\n{spec['examples']}```\n")
    if spec["options"]:
        parts.append(f"## Variables\n\n{_TABLE_HEAD}{''.join(_option_rows(spec['options']))}")
    if checks := [f"`{check.id}`" for check in declared if check.role == role]:
        parts.append(f"## What it repairs\n\n{', '.join(checks)}. `debuglab explain ID` describes each.\n")
    return "\n".join(parts)


def pages() -> dict[Path, str]:
    docs = Path(__file__).parent
    declared = describe_checks()
    checks = _CHECKS + "".join(
        f"| `{check.id}` | {', '.join(check.systems)} | {check.role or ''} | {_cell(check.why)} |\n"
        for check in declared
    )
    roles = {
        folder / "README.md": _role_page(folder.name, declared) for folder in docs.parent.glob("roles/*/")
    }
    return {docs / "variables.md": _variables_page(), docs / "checks.md": checks, **roles}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
