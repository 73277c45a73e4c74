"""Read Visual Studio 2005 and 2008 projects.

In these old projects, a .rules file turns the XML attributes of a build tool into a command line.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

from .architectures import Code
from .build import Build, Origin, Treatment, Unit
from .files import exists, locate, read_text
from .gaps import gap
from .msbuild.project import custom_step
from .nvcc import read_flags, split_command
from .xmltree import Node, parse_xml

_DEBUG_DLL_RUNTIME = "3"
_MAX_SHEET_DEPTH = 20

# This maps each attribute of a tool to its value and to the XML element that set it.
Settings = dict[str, tuple[str, Node]]


@dataclass(frozen=True)
class _Rule:
    """A <CustomBuildRule> element from a .rules file that is part of the project."""

    node: Node

    def command(self, settings: Settings) -> str:
        properties = {p.get("name").lower(): p for group in self.node.children for p in group.children}

        def switch(match: re.Match[str]) -> str:
            name = match[1].lower()
            if name == "alloptions":
                return " ".join(f"[{one}]" for one in properties)
            if name not in properties:
                return settings[name][0] if name in settings else ""
            declared = properties[name]
            value = settings[name][0] if name in settings else declared.get("defaultvalue")
            if declared.tag == "enumproperty":
                chosen = (one for one in declared.all("enumvalue") if one.get("value") == (value or "0"))
                return next((one.get("switch") for one in chosen), "")
            if declared.tag == "booleanproperty":
                return declared.get("switch") if value.lower() == "true" else ""
            return re.sub(r"(?i)\[value\]", lambda _: value, declared.get("switch")) if value else ""

        command = self.node.get("commandline")
        for __ in range(3):  # A switch may refer to another property.
            command = re.sub(r"\[(\w+)\]", switch, command)[: 1 << 16]
        return command


class OldProject:
    def __init__(self, path: Path) -> None:
        self.root, self.folder = _load(path, "visualstudioproject"), path.parent
        self._configurations = {node.get("name"): node for node in self.root.all("configuration")}
        self.configurations = list(self._configurations)
        if not self.configurations:
            raise UserError(f"{path} has no configuration")
        self._rules: dict[str, _Rule] = {}
        self._cuda_tool_files: list[str] = []
        for node in [*self.root.all("toolfile"), *self.root.all("defaulttoolfile")]:
            written = node.get("relativepath") or node.get("filename")
            if "cuda" in written.lower():
                self._cuda_tool_files.append(written)
            if exists(rules := locate(self.folder, written)) and rules.is_file():
                for rule in _load(rules, "visualstudiotoolfile").all("custombuildrule"):
                    if ".cu" in rule.get("fileextensions").lower():
                        self._rules[rule.get("name").lower()] = _Rule(rule)

    def build(self, configuration: str) -> Build:
        node = self._configurations[configuration]
        build = Build(self.root.file, configuration, self.configurations, windows=True)
        tools = self._tools(node, 0)
        for file in self.root.all("file"):
            if file.get("relativepath").lower().endswith(".cu"):
                build.units.append(self._unit(file, node, tools))
        named = (re.search(r"\.v([0-9]{1,2}\.[0-9])\.rules", name, re.I) for name in self._cuda_tool_files)
        build.cuda = next((Version.parse(match[1]) for match in named if match), None)
        runtime, where = tools.get("vcclcompilertool", {}).get("runtimelibrary", ("", node))
        if runtime == _DEBUG_DLL_RUNTIME:
            build.debug_runtime = Origin(
                where.place, "the runtime library is /MDd", "Set the runtime library to /MTd."
            )
        return build

    def _tools(self, holder: Node, depth: int) -> dict[str, Settings]:
        """Return the tool settings of a Visual Studio build configuration.

        The configuration's own settings override the settings from its property sheets (.vsprops files).
        """
        if depth > _MAX_SHEET_DEPTH:
            raise UserError(f"{holder.file} inherits from itself, or its sheets are nested too deep")
        tools: dict[str, Settings] = {}
        for written in holder.get("inheritedpropertysheets").split(";"):
            path = locate(holder.file.parent, written.replace("$(ProjectDir)", f"{self.folder}/").strip('"'))
            if exists(path) and path.is_file():
                for name, settings in self._tools(
                    _load(path, "visualstudiopropertysheet"), depth + 1
                ).items():
                    tools.setdefault(name, {}).update(settings)
        for tool in holder.all("tool"):
            tools.setdefault(tool.get("name").lower(), {}).update(_settings(tool))
        return tools

    def _unit(self, file: Node, configuration: Node, tools: dict[str, Settings]) -> Unit:
        source = locate(self.folder, file.get("relativepath"))
        wanted = configuration.get("name").lower()
        own = next((node for node in file.children if node.get("name").lower() == wanted), None)
        if own and own.get("excludedfrombuild").lower() == "true":
            return Unit(source, Treatment.EXCLUDED, Origin(own.place, "ExcludedFromBuild is true"))
        tool = next(own.all("tool"), None) if own else None
        by_extension = (name for name in [*self._rules, *tools] if name in self._rules or "cuda" in name)
        name = tool.get("name").lower() if tool else next(by_extension, "cuda" * bool(self._cuda_tool_files))
        settings = tools.get(name, {}) | (_settings(tool) if tool else {})
        if tool and name == "vccustombuildtool":
            return custom_step(source, tool.get("commandline"), tool.place, self.folder)
        if name not in self._rules and "cuda" not in name:
            remedy = "Tick a CUDA rule under Project > Custom Build Rules, and choose it as the file's tool."
            return Unit(
                source,
                Treatment.NOT_CUDA,
                Origin(file.place, "no CUDA build rule applies to the file", remedy),
            )
        command = self._rules[name].command(settings) if name in self._rules else _usual_command(settings)
        lines = [line for line in command.splitlines() if not line.strip().lower().startswith("echo")]
        flags = read_flags(split_command(" ".join(lines), windows=True), self.folder, windows=True)
        unit = Unit(source, Treatment.COMPILED, Origin(file.place), flags)
        for flag, attribute, label in (
            ("device_debug", "gpudebuginfo", "GPU"),
            ("host_debug", "hostdebuginfo", "Host"),
        ):
            value, node = settings.get(attribute, ("not set", tool or configuration))
            remedy = f"In the CUDA build rule, set Generate {label} Debug Information to Yes."
            unit.origins[flag] = Origin(node.place, f"{label}DebugInfo is {value}", remedy)
        return unit


def _load(path: Path, root_tag: str) -> Node:
    root = parse_xml(path, read_text(path))
    if root.tag != root_tag:
        raise UserError(f"{path} is not a Visual Studio 2008 file: its root element is <{root.tag}>")
    return root


def _settings(tool: Node) -> Settings:
    return {name: (value, tool) for name, value in tool.attributes.items()}


def _usual_command(settings: Settings) -> str:
    """Return the nvcc options that NVIDIA's standard build rules produce from these settings."""
    values = {name: value for name, (value, __) in settings.items()}
    words = [values.get("extranvccoptions", "")]
    for attribute, option in ("gpudebuginfo", "-G"), ("hostdebuginfo", "-g"):
        value = values.get(attribute, "").lower()
        words.append(gap(f"{attribute} is {value}") if "$(" in value else option * (value == "true"))
    numbers = [int(v) for name, v in values.items() if re.fullmatch(r"arch[1-4]", name) and v.isdecimal()]
    words += [f"-gencode=code={Code(number)},{Code(number, is_ptx=True)}" for number in numbers if number]
    return " ".join(words)
