"""Find the strings that an expression in a Python or Starlark (Bazel) file can have, without running the file."""

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..files import read_text
from ..gaps import gap, one_of

_MAX_DEPTH = 12
_MAX_STEPS = 200_000
_BRANCHING = (ast.If, ast.For, ast.While, ast.Try, ast.Match)
_PASSED_ON = ("list", "tuple", "sorted", "str", "split", "copy", "deepcopy")


class Write(NamedTuple):
    key: str | None  # The key, if the write is to a dictionary.
    value: ast.expr
    replaces: bool
    guard: ast.AST | None  # The `if` or loop that contains the write.


def name_of(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def argument(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    given = next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
    return given or (call.args[position] if position is not None and position < len(call.args) else None)


class Script:
    def __init__(self, path: Path) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(read_text(path).body)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UserError(f"{path} can't be parsed: {error}") from error
        self._writes: dict[str, list[Write]] = {}
        self._steps = 0
        self._functions = {
            node.name: node for node in ast.walk(self.tree) if isinstance(node, ast.FunctionDef)
        }
        self._guards: dict[ast.AST, ast.AST | None] = {self.tree: None}
        self._parents: dict[ast.AST, ast.AST] = {}
        for node in ast.walk(self.tree):
            for child in ast.iter_child_nodes(node):
                self._parents[child] = node
                self._guards[child] = node if isinstance(node, _BRANCHING) else self._guards[node]
            self._note(node)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                replaces = True
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                targets, replaces = [target], True
            case ast.AugAssign(target=target, value=value):
                targets, replaces = [target], False
            case ast.Call(
                func=ast.Attribute(value=changed, attr="append" | "extend" | "insert"), args=[*_, value]
            ):
                targets, replaces = [changed], False
            case ast.Call(func=ast.Attribute(value=changed, attr="remove" | "pop" | "clear" | "update")):
                # This call may remove any item, so no item that was added earlier is certain.
                targets, value, replaces = [changed], node, True
            case _:
                return
        for written in targets:
            match written:
                case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key))):
                    self._writes.setdefault(name, []).append(Write(key, value, replaces, self._guards[node]))
                case ast.Name(id=name):
                    self._writes.setdefault(name, []).append(Write(None, value, replaces, self._guards[node]))

    def _is_over_limit(self, seen: frozenset[str]) -> bool:
        return len(seen) > _MAX_DEPTH or self._steps > _MAX_STEPS

    def calls(self, *names: str) -> Iterator[ast.Call]:
        return (node for node in ast.walk(self.tree) if isinstance(node, ast.Call) and name_of(node) in names)

    def strings(self, node: ast.AST | None, seen: frozenset[str] = frozenset()) -> list[str]:
        """Return every string literal in the expression, and in the variables that it uses."""
        found = []
        for part in ast.walk(node) if node else ():
            self._steps += 1
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                found.append(part.value)
            elif isinstance(part, ast.Name) and part.id not in seen and not self._is_over_limit(seen):
                values = [write.value for write in self._writes.get(part.id, [])]
                found += [text for value in values for text in self.strings(value, seen | {part.id})]
        return found

    def words(
        self, node: ast.expr | None, key: str | None = None, seen: frozenset[str] = frozenset()
    ) -> list[str]:
        """Return the items of a list, or of the list under `key` in a dictionary.

        An uncertain item is returned as a gap (a marker for an unknown value).
        """
        self._steps += 1
        if node is None:
            return []
        unknown = [gap(f"line {node.lineno} computes a value")]
        if self._is_over_limit(seen):
            return unknown
        match node:
            case ast.Constant(value=value):
                return value.split() if isinstance(value, str) else []
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [word for item in items for word in self.words(item, None, seen)]
            case ast.Starred(value=inner):
                return self.words(inner, None, seen)
            case ast.Dict(keys=keys, values=values) if all(isinstance(one, ast.Constant) for one in keys):
                chosen = [v for k, v in zip(keys, values, strict=True) if getattr(k, "value", None) == key]
                return [word for value in chosen for word in self.words(value, None, seen)]
            case ast.Subscript(value=inner, slice=ast.Constant(value=str(name))) if (
                getattr(inner, "id", "") in self._writes
            ):
                return self.words(inner, name, seen)
            case (
                ast.JoinedStr(values=[ast.Constant(value=str(start)), *_])
                | ast.BinOp(left=ast.Constant(value=str(start)))
                | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(start)), attr="format"))
            ) if start[:1] not in ("", "{", "%") and start != "-":
                return [start.split()[0] + unknown[0]] if start.strip() else unknown
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return [*self.words(left, None, seen), *self.words(right, None, seen)]
            case ast.IfExp(body=body, orelse=otherwise):
                return _either(node, [self.words(body, key, seen), self.words(otherwise, key, seen)])
            case ast.Name(id=name) if name in seen:
                # For example, `flags = flags + [...]`. The variable's other writes are already counted.
                return []
            case ast.Name(id=name) if name in self._writes:
                return self._of_name(node, name, key, seen | {name})
            case ast.Call():
                given = self._of_call(node, key, seen)
                return unknown if given is None else given
        return unknown

    def _of_call(self, call: ast.Call, key: str | None, seen: frozenset[str]) -> list[str] | None:
        name = name_of(call)
        if name == "dict" and not call.args:
            return self.words(argument(call, key or ""), None, seen)
        if name in _PASSED_ON:
            return self.words(
                call.args[0] if call.args and name != "split" else getattr(call.func, "value", None),
                key,
                seen,
            )
        if isinstance(call.func, ast.Name) and (function := self._functions.get(name)) and name not in seen:
            # A function may return its arguments and its own strings, or may leave any of them out.
            inside = seen | {name, *(parameter.arg for parameter in function.args.args)}
            results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
            given = [self.words(node, key, seen) for node in (*call.args, *(k.value for k in call.keywords))]
            return _either(call, [[], *given, *(self.words(result, key, inside) for result in results)])
        if name == "select" and call.args and isinstance(call.args[0], ast.Dict):
            return _either(call, [self.words(value, None, seen) for value in call.args[0].values])
        return None

    def _of_name(self, use: ast.expr, name: str, key: str | None, seen: frozenset[str]) -> list[str]:
        writes = [write for write in self._writes[name] if write.key in (None, key)]
        given = [self.words(write.value, None if write.key else key, seen) for write in writes]
        if sum(write.replaces for write in writes if write.key == writes[0].key) > 1 or (
            sum(write.replaces and bool(words) for write, words in zip(writes, given, strict=True)) > 1
        ):
            return _either(writes[-1].value, given)
        words = []
        for write, own in zip(writes, given, strict=True):
            words += (
                own if self._always_runs_with(write, use) else _either(write.guard or write.value, [own, []])
            )
        return words

    def _always_runs_with(self, write: Write, use: ast.expr) -> bool:
        """Return whether the write to a variable always runs when the expression `use` runs.

        A write always runs if it is unconditional, or if it is in the same branch as `use`.
        """
        if write.guard is None:
            return True

        def branch(node: ast.AST) -> str | None:
            while node in self._parents and self._parents[node] is not write.guard:
                node = self._parents[node]
            fields = ast.iter_fields(write.guard or node)
            return next((name for name, held in fields if isinstance(held, list) and node in held), None)

        return branch(use) is not None and branch(use) == branch(write.value)


def _either(node: ast.AST, choices: list[list[str]]) -> list[str]:
    """Merge the lists of strings that an expression could evaluate to (`choices`) into one list.

    Keep the strings that are in every list, and replace all other strings with one marker for an unknown value.
    """
    shared = [word for word in choices[0] if all(word in other for other in choices)] if choices else []
    rest = [word for choice in choices for word in choice if word not in shared]
    reason = f"line {getattr(node, 'lineno', 1)} sets a value that is known only when the file runs"
    # A word that only ends in a gap, such as -I followed by a computed folder, can't be -G.
    return [*shared, one_of(reason, *(word.partition("\0")[0] or word for word in rest))] if rest else shared
