"""Adds NVIDIA's runtime to containerd's config.toml, and removes it.

`nvidia-ctk runtime configure` deletes the file's comments, and an imported file replaces a plugin's whole section. So
debuglab adds a block to config.toml itself, and verifies the result with `containerd config dump`.
"""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path

from .. import process
from ..marks import Block
from .engines import RUNTIME, UnusableConfig

FILE = Path("/etc/containerd/config.toml")
_BLOCK = Block()
_RUNTIME_TABLE = re.compile(r"plugins\..*\.containerd\.runtimes\.([\w-]+)((?:\..*)?)")
_SECONDS = 20

Setting = tuple[str, str, str]  # table, key and value


def settings_in(dump: str) -> set[Setting]:
    table, found = "", set()
    for header, key, value in re.findall(r"(?m)^[ \t]*(?:\[+(.*?)\]+$|(\S+) = (.*))", dump):
        table = header or table
        if key and (table, key) != ("", "imports"):
            found.add((table, key, value))
    return found


def in_effect(path: Path | None = None) -> set[Setting]:
    rc, dump = process.run(
        ["containerd", *(["--config", str(path)] if path else []), "config", "dump"], _SECONDS
    )
    if rc != 0:
        raise UnusableConfig("`containerd config dump` fails")
    return settings_in(dump)


def runtime(settings: set[Setting], name: str) -> dict[Setting, str]:
    """Return the settings of the named runtime, each mapped to the suffix of its TOML table, such as `.options`."""
    matches = ((setting, _RUNTIME_TABLE.fullmatch(setting[0])) for setting in settings)
    return {setting: match[2] for setting, match in matches if match and match[1] == name}


def _default_runtime(settings: set[Setting]) -> str:
    names = [value.strip("\"'") for __, key, value in settings if key == "default_runtime_name"]
    if not names or any(
        key == "disabled_plugins" and re.search(r"[\"'.]cri[\"']", v) for __, key, v in settings
    ):
        raise UnusableConfig("its CRI plugin, which alone has a list of runtimes, is disabled")
    return names[0]


def _plugin(text: str) -> str:
    version = re.search(r"(?m)^[ \t]*version[ \t]*=[ \t]*(\d+)", text) if text.strip() else (None, "2")
    if not version or version[1] == "1":
        raise UnusableConfig(f"{FILE} is of version 1, or names no version")
    return "io.containerd.grpc.v1.cri" if version[1] == "2" else "io.containerd.cri.v1.runtime"


def require_usable(text: str, settings: set[Setting]) -> None:
    _default_runtime(settings)
    _plugin(text)


def _tables(plugin: str, name: str, like: dict[Setting, str], program: str = "") -> list[str]:
    tables: dict[str, dict[str, str]] = {"": {}}
    for (__, key, value), rest in sorted(like.items()):
        tables.setdefault(rest, {})[key] = value
    if program:
        tables.setdefault(".options", {})["BinaryName"] = json.dumps(program)
    return [
        line
        for rest, values in tables.items()
        for line in (
            f'[plugins."{plugin}".containerd.runtimes.{name}{rest}]',
            *(f"  {key} = {value}" for key, value in values.items()),
        )
    ]


def _settings_of_draft(text: str) -> set[Setting]:
    FILE.parent.mkdir(exist_ok=True)
    # Write the draft next to config.toml, so that relative imports work. A config.toml that was saved from
    # `containerd config dump` imports itself, so that path is replaced with the draft's path.
    with tempfile.NamedTemporaryFile("w", dir=FILE.parent, prefix=".debuglab-") as draft:
        draft.write(text.replace(str(FILE), draft.name))
        draft.flush()
        try:
            return in_effect(Path(draft.name))
        except UnusableConfig:
            return set()


def with_runtime(text: str) -> str:
    """Return the config text with a runtime named nvidia added, which is a copy of the default runtime.

    Raise an error if adding the runtime would change any other setting.
    """
    before = in_effect()
    if runtime(before, "nvidia"):
        return text
    default, plugin, unmanaged_text = _default_runtime(before), _plugin(text), _BLOCK.removed_from(text)
    model = runtime(before, default)
    head = [] if unmanaged_text.strip() else ["version = 2"]
    unmanaged_text += "" if unmanaged_text.endswith("\n") or not unmanaged_text else "\n"
    nvidia = _tables(plugin, "nvidia", model, RUNTIME)
    # In containerd 1, defining any runtime removes the built-in runtime. So the second attempt defines both.
    for lines in (nvidia, _tables(plugin, default, model) + nvidia):
        draft = unmanaged_text + _BLOCK.text([*head, *lines])
        after = _settings_of_draft(draft)
        if (added := runtime(after, "nvidia")) and after - added.keys() == before:
            return draft
    raise UnusableConfig(
        f"the runtime can't be added to {FILE} with no other change; a file that it imports may win"
    )


def without_runtime(text: str) -> str:
    if _BLOCK.is_in(text) and re.search(r"(?m)^[ \t]*default_runtime_name[ \t]*=[ \t]*.nvidia.", text):
        raise UnusableConfig(
            f"{FILE} has nvidia as its default runtime, so containerd would not work without it"
        )
    rest = _BLOCK.removed_from(text)
    # If debuglab created the file and someone added settings later, those settings still need `version = 2`.
    return f"version = 2\n{rest}" if rest.strip() and _BLOCK.lines_in(text)[:1] == ["version = 2"] else rest


def _property(name: str) -> str:
    rc, output = process.run(
        ["systemctl", "show", "--value", f"--property={name}", "containerd.service"], _SECONDS
    )
    return output.strip() if rc == 0 else ""


def daemon() -> str:
    """Return systemd's invocation ID of containerd, which changes at each start, or "" if it is not running."""
    return _property("InvocationID") if _property("ActiveState") == "active" else ""


def restart_keeps_containers() -> bool:
    return _property("KillMode") == "process"
