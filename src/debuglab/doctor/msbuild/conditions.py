"""Evaluate MSBuild conditions. The result is True, False, or a string that says why the result is unknown."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..files import exists, locate
from ..gaps import could_equal, reason_of
from .expansion import InvalidExpression, split_arguments, unescape
from .functions import INSTALLED

Truth = bool | str

_TOKEN = re.compile(r"==|!=|<=|>=|[<>!(),]|[\w.+-]+")
_QUOTE_OR_REFERENCE = re.compile(r"'|[$@]\(")
_NUMBER = re.compile(r"[-+]?([0-9]{1,30}(\.[0-9]{0,30})?|\.[0-9]{1,30})")
_VERSION = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){0,3}")
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BOOLEANS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


@dataclass(frozen=True, slots=True)
class _Expression:
    operator: str
    operands: tuple["_Expression", ...] = ()
    text: str = ""


def _tokens(condition: str) -> list[str]:
    """Split an MSBuild condition into tokens. A token that is a value starts with a single quote."""
    tokens, position = [], 0
    while position < len(condition):
        if condition[position].isspace():
            position += 1
        elif condition[position] == "'":
            end = _closing_quote(condition, position + 1)
            tokens.append(condition[position:end])
            position = end + 1
        elif condition[position : position + 2] in ("$(", "@(", "%("):
            brackets = split_arguments(condition, position + 1)
            if not brackets:
                raise ValueError
            tokens.append("'" + condition[position : brackets[1]])
            position = brackets[1]
        elif token := _TOKEN.match(condition, position):
            tokens.append(token[0].lower())
            position = token.end()
        else:
            raise ValueError
    return tokens


def _closing_quote(condition: str, position: int) -> int:
    """Return the position of the quote that ends the string.

    Quotes inside an MSBuild property function, such as `$(Name.Replace('a', 'b'))`, are skipped.
    """
    while found := _QUOTE_OR_REFERENCE.search(condition, position):
        if found[0] == "'":
            return found.start()
        brackets = split_arguments(condition, found.start() + 1)
        if not brackets:
            break
        position = brackets[1]
    raise ValueError


@cache
def _parse(condition: str) -> _Expression:
    def joined(word: str, operand: Callable[[], _Expression]) -> _Expression:
        operands = [operand()]
        while ahead[-1] == word:
            ahead.pop()
            operands.append(operand())
        return _Expression(word, tuple(operands)) if operands[1:] else operands[0]

    def alternatives() -> _Expression:
        return joined("or", lambda: joined("and", comparison))

    def comparison() -> _Expression:
        left = factor()
        return _Expression(ahead.pop(), (left, factor())) if ahead[-1] in ("==", "!=", *_ORDER) else left

    def factor() -> _Expression:
        token = ahead.pop()
        if token == "!":
            return _Expression("!", (factor(),))
        if token in ("exists", "hastrailingslash") and ahead[-1] == "(":
            return _Expression(token, (factor(),))
        if token == "(":
            inner = alternatives()
            if ahead.pop() != ")":
                raise ValueError
            return inner
        if not re.match(r"['\w.+-]", token):
            raise ValueError
        return _Expression("value", text=token.removeprefix("'"))

    try:
        ahead = ["", *reversed(_tokens(condition))]
        expression = alternatives()
        if ahead != [""]:
            raise ValueError
    except (ValueError, IndexError):
        raise InvalidExpression(f"the condition {condition[:200]!r} is not valid") from None
    return expression


class Conditions:
    """An evaluator for MSBuild conditions.

    MSBuild's Exists() function resolves relative paths from `folder`, and adds each missing path to `absent`.
    """

    def __init__(self, expand: Callable[[str], str], folder: Path) -> None:
        self.expand = expand
        self.folder = folder
        self.absent: list[Path] = []

    def evaluate(self, condition: str) -> Truth:
        return self._truth(_parse(condition)) if condition.strip() else True

    def _truth(self, node: _Expression) -> Truth:
        if node.operator in ("and", "or"):
            decisive = node.operator == "or"
            result: Truth = not decisive
            for operand in node.operands:
                truth = self._truth(operand)
                if truth is decisive:
                    return decisive
                result = truth if isinstance(truth, str) else result
            return result
        if node.operator == "!":
            return negate(self._truth(node.operands[0]))
        if node.operator == "value":
            text = self._value(node)
            meaning = _boolean(text)
            return (reason_of(text) or _refused(node.text)) if meaning is None else meaning
        values = [self._value(operand) for operand in node.operands]
        if node.operator in ("==", "!="):
            equal = _equal(values[0].lower(), values[1].lower())
            return equal if node.operator == "==" else negate(equal)
        if reason := reason_of("".join(values)):
            return reason
        if node.operator == "exists":
            return self._exists(values[0])
        if node.operator == "hastrailingslash":
            return values[0].endswith(("/", "\\"))
        return _ordered(node.operator, values[0], values[1])

    def _value(self, node: _Expression) -> str:
        if node.operator == "value":
            return unescape(self.expand(node.text))
        return str(self._truth(node))

    def _exists(self, written: str) -> Truth:
        if INSTALLED in written:
            return "it depends on what is installed with Visual Studio"
        if not written.strip():
            return False
        path = locate(self.folder, written)
        if not exists(path):
            self.absent.append(path)
            return False
        return True


def uncertainty_of(truth: Truth) -> str | None:
    return truth if isinstance(truth, str) else None


def negate(truth: Truth) -> Truth:
    return truth if isinstance(truth, str) else not truth


def _refused(text: str) -> str:
    return f"MSBuild would refuse {text!r} in a condition"


def _boolean(text: str) -> bool | None:
    meaning = _BOOLEANS.get(text.lower().removeprefix("!"))
    return None if meaning is None else meaning != text.startswith("!")


def _number(text: str) -> float | None:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", text):
        return int(text, 16)
    return float(text) if _NUMBER.fullmatch(text) else None


def _equal(left: str, right: str) -> Truth:
    if left == right:
        return True
    gap_left, gap_right = reason_of(left), reason_of(right)
    if gap_left and gap_right:
        return gap_left
    if reason := gap_left or gap_right:
        possible = could_equal(left, right) if gap_left else could_equal(right, left)
        return reason if possible else False
    return any(read(left) is not None and read(left) == read(right) for read in (_boolean, _number))


def _ordered(symbol: str, left: str, right: str) -> Truth:
    first, second = _number(left), _number(right)
    if first is not None and second is not None:
        return bool(_ORDER[symbol](first, second))
    if _VERSION.fullmatch(left) and _VERSION.fullmatch(right):
        return bool(_ORDER[symbol](*([int(part) for part in text.split(".")] for text in (left, right))))
    return _refused(f"{left} {symbol} {right}")
