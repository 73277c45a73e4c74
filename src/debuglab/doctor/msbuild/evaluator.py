"""Run MSBuild's first evaluation pass: properties, imports and Choose elements, in file order.

MSBuild's first pass also collects the <ItemDefinitionGroup> and <ItemGroup> elements. The module items.py evaluates
those elements later, with the final property values.
"""

import ntpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

from ..files import exists, locate, read_text
from ..gaps import gap, reason_of, shown
from ..xmltree import Node, parse_xml
from . import installed
from .conditions import Conditions, Truth, uncertainty_of
from .expansion import InvalidExpression, unescape
from .functions import INSTALLED
from .properties import Properties, Setting, assign
from .wildcards import expand_wildcard, has_wildcard

MAX_IMPORT_DEPTH = 50
# If a property sheet can't be read, these settings become unknown.
_SHEET_SETTINGS = ("gpudebuginfo", "hostdebuginfo", "codegeneration")


class Group(NamedTuple):
    node: Node
    uncertainty: str | None  # The reason why it is unknown whether the group applies.


@dataclass(frozen=True)
class CudaImport:
    node: Node
    kind: str  # props or targets
    version: Version | None
    written: str


def load_project_file(path: Path) -> Node:
    root = parse_xml(path, read_text(path))
    if root.tag != "project":
        raise UserError(f"{path} is not an MSBuild project: its root element is <{root.tag}>")
    return root


@contextmanager
def errors_placed(where: Callable[[], Node]) -> Iterator[None]:
    try:
        yield
    except (InvalidExpression, RecursionError) as error:
        problem = "an expression is nested too deep" if isinstance(error, RecursionError) else error
        raise UserError(f"{where().file}:{where().line}: {problem}") from None


class Evaluator:
    def __init__(self, root: Node, fixed: Mapping[str, str], load: Callable[[Path], Node]) -> None:
        self.root = self.current = root
        self.folder = root.file.parent
        self.load = load
        self.properties = Properties(root.file, fixed)
        self.definition_groups: list[Group | installed.Definitions] = []
        self.item_groups: list[Group] = []
        self.cuda_imports: list[CudaImport] = []
        self.skipped_cuda_imports: list[Node] = []  # The CUDA imports whose condition was false.
        self.missing_imports: list[tuple[Node, str]] = []
        self.absent_sheets: list[Path] = []  # The optional imports whose file does not exist.
        self.has_cpp_targets = False
        self._importing = [root.file]
        self._imported: set[Path] = set()
        installed.start(self.properties)
        with errors_placed(lambda: self.current):
            self._walk(root, None)

    def holds(self, node: Node, expand: Callable[[str], str] | None = None) -> Truth:
        """Evaluate the MSBuild Condition attribute of the XML node.

        Also make the node the current element, for $(MSBuildThisFile) and for error messages.
        """
        self.current, self.properties.this_file = node, node.file
        condition = node.get("condition")
        if not condition:
            return True
        if not node.tag.startswith("import"):
            folder = node.file.parent if node.tag == "propertygroup" else self.folder
            return Conditions(expand or self.properties.expand, folder).evaluate(condition)
        conditions = Conditions(self.properties.expand, node.file.parent)
        truth = conditions.evaluate(condition)
        if truth is False:
            self.absent_sheets += conditions.absent
            imports = [node, *node.children]
            if any(installed.CUDA_CUSTOMIZATION.search(one.get("project")) for one in imports):
                self.skipped_cuda_imports.append(node)
        return truth

    def applying(
        self, parent: Node, uncertainty: str | None, expand: Callable[[str], str] | None = None
    ) -> Iterator[Group]:
        """Yield the child elements whose MSBuild condition is true or unknown."""
        for node in parent.children:
            if (truth := self.holds(node, expand)) is not False:
                yield Group(node, uncertainty or uncertainty_of(truth))

    def _walk(self, parent: Node, uncertainty: str | None) -> None:
        for node in parent.children:
            if node.tag == "itemdefinitiongroup":
                self.definition_groups.append(Group(node, uncertainty))
            elif node.tag == "itemgroup":
                self.item_groups.append(Group(node, uncertainty))
            elif node.tag == "choose":
                self._choose(node, uncertainty)
            elif node.tag in ("propertygroup", "importgroup", "import"):
                truth = self.holds(node)
                if truth is not False:
                    self._enter(node, uncertainty or uncertainty_of(truth))

    def _enter(self, node: Node, uncertainty: str | None) -> None:
        if node.tag == "importgroup":
            self._walk(node, uncertainty)
        elif node.tag == "import":
            for written in self.properties.expand(node.get("project")).split(";"):
                self._import(node, written.strip(), uncertainty)
        else:
            for child, unsure in self.applying(node, uncertainty):
                value = self.properties.expand(child.text)
                assign(self.properties.table, child.tag, Setting(value, child), unsure)

    def _choose(self, choose: Node, uncertainty: str | None) -> None:
        for branch in choose.children:
            truth = self.holds(branch)
            if truth is False:
                continue
            uncertainty = uncertainty or uncertainty_of(truth)
            self._walk(branch, uncertainty)
            if truth is True:
                return

    def _import(self, node: Node, written: str, uncertainty: str | None) -> None:
        name = unescape(written)
        is_users = INSTALLED not in name and not reason_of(name)
        if is_users and has_wildcard(written):
            for match in expand_wildcard(node.file.parent, written):
                self._import(node, match, uncertainty)
            return
        path = locate(node.file.parent, name) if is_users and name else None
        present = path if path and exists(path) and path.is_file() else None
        if cuda := installed.CUDA_CUSTOMIZATION.search(name):
            self._import_cuda(node, cuda[1], cuda[2].lower(), present)
        elif (microsoft := installed.MICROSOFT_FILE.search(name)) and (INSTALLED in name or not present):
            self._import_microsoft(microsoft[1].lower(), uncertainty)
        elif present:
            self._read(present, uncertainty)
        elif INSTALLED not in name:
            self._note_missing(node, name, uncertainty)

    def _read(self, path: Path, uncertainty: str | None) -> None:
        path = path.resolve() if path.is_symlink() else path
        if path in self._importing:
            chain = " -> ".join(file.name for file in [*self._importing[self._importing.index(path) :], path])
            raise InvalidExpression(f"{path.name} imports itself: {chain}")
        if len(self._importing) > MAX_IMPORT_DEPTH:
            raise InvalidExpression(f"imports are nested more than {MAX_IMPORT_DEPTH} deep")
        if path not in self._imported:
            self._imported.add(path)
            self._importing.append(path)
            self._walk(self.load(path), uncertainty)
            self._importing.pop()

    def _import_cuda(self, node: Node, release: str, kind: str, copy: Path | None) -> None:
        """Import CUDA's build customization (NVIDIA's .props and .targets files for MSBuild).

        An MSBuild condition that can't be evaluated counts as true, because a project that builds must import some
        CUDA release.
        """
        version = Version.parse(release) if re.fullmatch(r"[0-9]{1,3}\.[0-9]{1,3}", release) else None
        is_first = not any(one.kind == kind and one.written == release for one in self.cuda_imports)
        self.cuda_imports.append(CudaImport(node, kind, version, release))
        if kind == "props" and copy:
            self._read(copy, None)
        elif kind == "props" and is_first:
            self.definition_groups.append(installed.enter_cuda_props(version, self.properties))

    def _import_microsoft(self, ending: str, uncertainty: str | None) -> None:
        self.has_cpp_targets |= ending == ".targets"
        definitions, imports = installed.enter_microsoft_file(ending, self.properties, self.folder)
        self.definition_groups.append(definitions)
        for written in imports:
            for name in unescape(self.properties.expand(written)).split(";"):
                if name.strip() and not reason_of(name) and exists(path := locate(self.folder, name)):
                    self._read(path, uncertainty)

    def _note_missing(self, node: Node, name: str, uncertainty: str | None) -> None:
        if uncertainty and "exists" in node.get("condition").lower():
            return  # The import is optional, and its path can't be resolved on this machine.
        self.missing_imports.append((node, name))
        if not name.lower().endswith(".targets"):
            sheet = f"{ntpath.basename(shown(name)) or node.get('project')}, which is missing"
            self.properties.missing_sheet = sheet
            unknown = gap(f"it may be set by {sheet}")
            self.definition_groups.append({"cudacompile": dict.fromkeys(_SHEET_SETTINGS, unknown)})
