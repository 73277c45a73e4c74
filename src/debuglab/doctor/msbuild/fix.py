"""Find the smallest edit that makes one configuration of a .vcxproj debuggable.

Each candidate edit is tested by evaluating the edited project. An edit is kept only if it improves the chosen build
configuration and changes no other configuration.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from ..architectures import Code
from ..build import Build, Treatment
from ..files import Text
from ..judgement import needs_static_runtime, runs
from ..target import Target
from ..xmltree import Node, parse_xml
from .edits import Edit, Editor
from .evaluator import load_project_file
from .items import Item
from .project import Project
from .properties import Setting

_MAX_ROUNDS = 20


class Change(NamedTuple):
    kind: str
    name: str
    value: str
    now: Setting
    item: Item | None = None  # Set if the change is to the settings of one source file.


class Fixer:
    def __init__(self, build: Build, text: Text, target: Target, load: Callable[[Path], Node]) -> None:
        self.build, self.text, self.target, self.load = build, text, target, load
        self.root = parse_xml(build.project, text)
        self.project = Project(self.root, build.configuration, build.solution, load)
        self.editor = Editor(text)
        self.changes = list(self._changes())

    def others(self) -> list[Project]:
        names = [node.get("include") for node in self.root.all("projectconfiguration")]
        wanted = self.build.configuration
        return [Project(self.root, name, self.build.solution, self.load) for name in names if name != wanted]

    def _changes(self) -> Iterator[Change]:
        items, build = self.project.items, self.project.build([])
        units = {unit.source: unit for unit in build.units if unit.treatment is Treatment.COMPILED}
        static = needs_static_runtime(build, self.target)
        for item in items.by_kind.get("cudacompile", []):
            unit = units.get(self.project.source_of(item))
            if not unit or unit.device_debug is None:
                continue
            wanted = {
                "GPUDebugInfo": "" if unit.flags.device_debug else "true",
                "HostDebugInfo": "" if unit.flags.host_debug or unit.flags.unknown_reason else "true",
                "Runtime": "MTd" if static and unit.flags.runtime == "MDd" else "",
            }
            lacking = [
                g.number for g in self.target.gpus if not runs(unit.flags.codes, g, build, self.target)
            ]
            if unit.flags.codes and lacking and self.target.windows:
                pairs = items.setting(item, "codegeneration").value.strip(";").split(";")
                pairs += [f"compute_{n},sm_{n}" for n in lacking if self._can_build(n, build)]
                wanted["CodeGeneration"] = ";".join(dict.fromkeys(filter(None, pairs)))
            for name, value in wanted.items():
                now = items.setting(item, name.lower())
                if value and value != now.value:
                    yield Change("CudaCompile", name, value, now, item if name.lower() in item.own else None)
        library = items.defined("clcompile", "runtimelibrary")
        if static and library.value.strip().lower() == "multithreadeddebugdll":
            yield Change("ClCompile", "RuntimeLibrary", "MultiThreadedDebug", library)

    @staticmethod
    def _can_build(number: int, build: Build) -> bool:
        return not (build.cuda and Code(number).refused_by(build.cuda))

    def attempts(self, others: list[Project]) -> Iterator[list[Edit]]:
        """Yield candidate edits, smallest first: change a value in place, add a line next to it, or add a later
        definition.
        """
        shared = {setting.node for other in others for setting in _settings(other)}
        written_as_elements = [c for c in self.changes if c.now.node and c.now.node.tag == c.name.lower()]
        yield [
            self.editor.add_after(node, [self._element(change, conditional=True)])
            if node in shared
            else self.editor.set_text(node, change.value)
            for change in written_as_elements
            if (node := change.now.node) and node.file == self.root.file
        ]
        for change in {(c.name, c.item and c.item.node): c for c in self.changes}.values():
            if change.item is None:
                yield from ([edit] for edit in self._definitions(change))
            elif change.item.node.file == self.root.file:
                yield [self.editor.add_inside(change.item.node, [self._element(change, conditional=True)])]

    def _definitions(self, change: Change) -> Iterator[Edit]:
        editor, line = self.editor, [self._element(change, conditional=False)]
        groups = [node for node in self.root.children if node.tag == "itemdefinitiongroup"]
        applying = [group for group in reversed(groups) if self.project.evaluator.holds(group) is True]
        for group in applying:
            for definition in group.all(change.kind.lower()):
                yield editor.add_inside(definition, line)
        for group in applying:
            yield editor.add_inside(group, editor.wrap(change.kind, line))
        group_lines = editor.wrap("ItemDefinitionGroup", editor.wrap(change.kind, line), self._condition())
        for anchor in (*groups[-1:], self.root.children[-1]):
            yield editor.add_after(anchor, group_lines)

    def _condition(self) -> str:
        name = escape(self.build.configuration, {'"': "&quot;", "'": "%27"})
        return f""" Condition="'$(Configuration)|$(Platform)'=='{name}'\""""

    def _element(self, change: Change, conditional: bool) -> str:
        return (
            f"<{change.name}{self._condition() if conditional else ''}>{escape(change.value)}</{change.name}>"
        )


def _settings(project: Project) -> list[Setting]:
    """Return every project setting that `--fix` can change."""
    items = project.items
    names = ("gpudebuginfo", "hostdebuginfo", "runtime", "codegeneration")
    of_files = [items.setting(item, name) for item in items.by_kind.get("cudacompile", []) for name in names]
    return [items.defined("clcompile", "runtimelibrary"), *of_files]


def _values(projects: list[Project]) -> list[str]:
    return [setting.value for project in projects for setting in _settings(project)]


def fixed_text(build: Build, text: Text, target: Target) -> Text:
    load = lru_cache(maxsize=64)(load_project_file)
    fixer = Fixer(build, text, target, load)
    for __ in range(_MAX_ROUNDS):
        if not fixer.changes:
            break
        others = fixer.others()
        trials = (
            Fixer(build, fixer.editor.apply(edits), target, load) for edits in fixer.attempts(others) if edits
        )
        better = (
            t
            for t in trials
            if len(t.changes) < len(fixer.changes) and _values(t.others()) == _values(others)
        )
        if (best := next(better, None)) is None:
            break
        fixer = best
    return fixer.text
