"""Run MSBuild's later evaluation passes: first item definitions (default settings), then items (files).

Item definitions and items are evaluated with the final values of the MSBuild properties.
"""

import ntpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ..files import join
from ..gaps import gap, reason_of
from ..xmltree import Node
from .conditions import uncertainty_of
from .evaluator import Evaluator, Group, errors_placed
from .expansion import MAX_VALUE_LENGTH, InvalidExpression, escape, unescape
from .properties import Setting, assign
from .wildcards import expand_wildcard, has_wildcard, key_of, matches

MAX_ITEMS = 100_000
_METADATA = re.compile(r"%\(\s*(?:([\w-]+)\s*\.\s*)?([\w-]+)\s*\)")
_ITEM_LIST = re.compile(r"@\(\s*([\w-]+?)\s*(?:->\s*'([^']*)'\s*)?(?:,\s*'([^']*)'\s*)?\)")
_PIECE = re.compile(r"(?:@\((?:'[^']*'|[^')])*\)|[^;])+")
_OPERATIONS = {"include", "exclude", "remove", "update", "condition", "label"}
_OF_THE_FILE = {"identity", "filename", "extension", "fullpath", "relativedir"}
_UNSET = Setting("")


@dataclass(slots=True)
class Item:
    kind: str
    include: str
    node: Node
    uncertainty: str | None  # The reason why it is unknown whether the project has this item.
    own: dict[str, Setting]
    is_removed: bool = False


class Items:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.definitions: dict[str, dict[str, Setting]] = {}
        self.by_kind: dict[str, list[Item]] = {}
        self._by_key: dict[
            str, dict[str, list[Item]]
        ] = {}  # An item type is indexed at its first Update or Remove.
        with errors_placed(lambda: evaluator.current):
            for group in evaluator.definition_groups:
                if isinstance(group, Group):
                    self._define(group)
                else:
                    for kind, values in group.items():
                        defined = self.definitions.setdefault(kind, {})
                        defined.update((name, Setting(value)) for name, value in values.items())
            for group in evaluator.item_groups:
                for node, uncertainty in self._members(group):
                    self._apply(node, uncertainty)
        self.by_kind = {kind: self._present(kind) for kind in self.by_kind}

    def _present(self, kind: str) -> list[Item]:
        return [item for item in self.by_kind.get(kind, []) if not item.is_removed]

    def defined(self, kind: str, name: str) -> Setting:
        return self.definitions.get(kind, {}).get(name, _UNSET)

    def setting(self, item: Item, name: str) -> Setting:
        """Return the final value of a setting of an MSBuild item (a file), as the build step would receive it."""
        value, node = item.own.get(name) or self.defined(item.kind, name)
        return Setting(unescape(self._with_metadata(item, value)).strip(), node)

    def _members(self, group: Group) -> list[Group]:
        truth = self.evaluator.holds(group.node, self._with_lists)
        uncertainty = group.uncertainty or uncertainty_of(truth)
        return [] if truth is False else [Group(node, uncertainty) for node in group.node.children]

    def _define(self, group: Group) -> None:
        for node, uncertainty in self._members(group):
            table = self.definitions.setdefault(node.tag, {})
            expand = partial(self._in_definition, node.tag)
            truth = self.evaluator.holds(node, expand)
            if truth is not False:
                self._set_metadata(node, table, expand, uncertainty or uncertainty_of(truth))

    def _in_definition(self, kind: str, text: str) -> str:
        """Expand text in an MSBuild <ItemDefinitionGroup>.

        Per-file MSBuild metadata, such as %(Filename), is expanded later for each item.
        """

        def value(match: re.Match[str]) -> str:
            name = match[2].lower()
            if name in _OF_THE_FILE:
                return match[0]
            return self.defined(kind, name).value if (match[1] or kind).lower() == kind else ""

        return self.evaluator.properties.expand(_substitute(_METADATA, value, text))

    def _in_item(self, item: Item, text: str) -> str:
        return self._with_lists(self._with_metadata(item, text))

    def _with_metadata(self, item: Item, text: str) -> str:
        if "%(" not in text:
            return text

        def value(match: re.Match[str]) -> str:
            name = match[2].lower()
            if (match[1] or item.kind).lower() != item.kind:
                return ""
            if name in _OF_THE_FILE:
                return self._of_the_file(item, name)
            return (item.own.get(name) or self.defined(item.kind, name)).value

        return _substitute(_METADATA, value, text)

    def _of_the_file(self, item: Item, name: str) -> str:
        if name == "fullpath":
            return escape(join(self.evaluator.folder, unescape(item.include)))
        base = ntpath.basename(item.include)
        stem, extension = ntpath.splitext(base)
        folder = item.include.removesuffix(base)
        return {"identity": item.include, "filename": stem, "extension": extension}.get(name, folder)

    def _with_lists(self, text: str) -> str:
        def joined(match: re.Match[str]) -> str:
            return (match[3] or ";").join(item.include for item in self._listed(match))

        text = self.evaluator.properties.expand(text)
        return _substitute(_ITEM_LIST, joined, text) if "@(" in text else text

    def _listed(self, reference: re.Match[str]) -> list[Item]:
        items = self._present(reference[1].lower())
        if reference[2] is None:
            return items
        return [replace(item, include=self._with_metadata(item, reference[2])) for item in items]

    def _set_metadata(
        self, node: Node, table: dict[str, Setting], expand: Callable[[str], str], uncertainty: str | None
    ) -> None:
        for name, text in node.attributes.items():
            if name not in _OPERATIONS:
                assign(table, name, Setting(expand(text), node), uncertainty)
        for child, unsure in self.evaluator.applying(node, uncertainty, expand):
            assign(table, child.tag, Setting(expand(child.text), child), unsure)

    def _apply(self, node: Node, uncertainty: str | None) -> None:
        truth = self.evaluator.holds(node, self._with_lists)
        if truth is False:
            return
        uncertainty = uncertainty or uncertainty_of(truth)
        items = self.by_kind.setdefault(node.tag, [])
        if "remove" in node.attributes:
            for item in self._named(node.tag, node.get("remove")):
                item.uncertainty, item.is_removed = uncertainty, not uncertainty
        elif "update" in node.attributes:
            for item in self._named(node.tag, node.get("update")):
                self._set_metadata(node, item.own, partial(self._in_item, item), uncertainty)
        else:
            added = self._included(node, uncertainty)
            if node.children or len(node.attributes) > 1:
                for item in added:
                    self._set_metadata(node, item.own, partial(self._in_item, item), None)
            items += added
            if node.tag in self._by_key:
                self._index(node.tag, added)
            if len(items) > MAX_ITEMS:
                raise InvalidExpression(f"there are more than {MAX_ITEMS} items of one type")

    def _included(self, node: Node, uncertainty: str | None) -> list[Item]:
        added = []
        for piece in _PIECE.findall(self.evaluator.properties.expand(node.get("include"))):
            piece = piece.strip()
            if reference := _ITEM_LIST.fullmatch(piece):
                added += [
                    Item(
                        node.tag,
                        item.include,
                        node,
                        uncertainty or item.uncertainty,
                        self._inherited(item, node.tag),
                    )
                    for item in self._listed(reference)
                ]
            elif "@(" in piece:
                added.append(Item(node.tag, gap(piece), node, f"debuglab can't evaluate {piece}", {}))
            elif has_wildcard(piece) and not reason_of(piece):
                names = expand_wildcard(self.evaluator.folder, piece)
                added += [Item(node.tag, escape(name), node, uncertainty, {}) for name in names]
            elif piece:
                added.append(Item(node.tag, piece, node, uncertainty, {}))
            if len(added) > MAX_ITEMS:
                raise InvalidExpression(f"there are more than {MAX_ITEMS} items of one type")
        if "exclude" not in node.attributes:
            return added
        is_excluded = self._matcher(node.get("exclude"))
        return [item for item in added if not is_excluded(item)]

    def _inherited(self, item: Item, kind: str) -> dict[str, Setting]:
        return dict(item.own) if item.kind == kind else self.definitions.get(item.kind, {}) | item.own

    def _index(self, kind: str, items: list[Item]) -> None:
        index = self._by_key.setdefault(kind, {})
        for item in items:
            index.setdefault(key_of(self.evaluator.folder, item.include), []).append(item)

    def _named(self, kind: str, text: str) -> list[Item]:
        """Return the MSBuild items (files) that an Update or Remove attribute selects.

        The items are looked up in an index, because a generated project may have an MSBuild Update attribute for
        every file.
        """
        if kind not in self._by_key:
            self._index(kind, self.by_kind[kind])
        index, keys = self._by_key[kind], self._keys(text)
        for pattern in [key for key in keys if has_wildcard(key)]:
            fixed = re.split(r"[*?]", pattern, maxsplit=1)[0]
            keys |= {key for key in index if key.startswith(fixed) and matches(pattern, key)}
        return [item for key in keys for item in index.get(key, ()) if not item.is_removed]

    def _keys(self, text: str) -> set[str]:
        return {
            key_of(self.evaluator.folder, piece)
            for piece in self._with_lists(text).split(";")
            if piece.strip()
        }

    def _matcher(self, text: str) -> Callable[[Item], bool]:
        folder, keys = self.evaluator.folder, self._keys(text)
        patterns = [key for key in keys if has_wildcard(key)]

        def is_matched(item: Item) -> bool:
            key = key_of(folder, item.include)
            return key in keys or any(matches(pattern, key) for pattern in patterns)

        return is_matched


def _substitute(pattern: re.Pattern[str], value: Callable[[re.Match[str]], str], text: str) -> str:
    room = MAX_VALUE_LENGTH

    def counted(match: re.Match[str]) -> str:
        nonlocal room
        piece = value(match)
        room -= len(piece)
        if room < 0:
            raise InvalidExpression(f"a value grows past {MAX_VALUE_LENGTH} characters")
        return piece

    return pattern.sub(counted, text)
