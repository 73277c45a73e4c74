"""Loads JSON data as a declared Python type, and reports where the data does not match the type.

The declared type is called a shape. A shape is a TypedDict, a dataclass, an Enum, or a list, tuple, mapping, union or
literal built from those. `Annotated[str, Text(...)]` is a string that must pass a test. A TypedDict keeps undeclared
keys, and a dataclass drops them.

Shapes in module_utils must use Optional, because hosts may have Python 3.9, which can't evaluate `X | None`.
"""

from __future__ import annotations

import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Annotated, Any, Callable, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin

T = TypeVar("T")
_Loader = Callable[[Any], Any]

_UNIONS = (Union, getattr(types, "UnionType", Union))
_WRAPPERS = (Annotated, getattr(typing, "NotRequired", Annotated))
_NAMES: dict[Any, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a mapping",
    type(None): "null",
}
_ACCEPTED: dict[Any, Any] = {float: (int, float), list: (list, tuple), dict: Mapping}


class Text(NamedTuple):
    """Describes a rule that a string in JSON data must satisfy.

    A string is valid if `accepts` returns a true value and raises no ValueError.
    """

    name: str
    accepts: Callable[[str], Any]


class ShapeError(ValueError):
    """Raised when data does not match its type, with a message such as "hosts > gpu1 > verdict is missing"."""

    def __init__(self, fault: str, path: Sequence[str] = ()) -> None:
        super().__init__(f"{' > '.join(path) or 'it'} {fault}")
        self.fault, self.path = fault, path


def load(shape: type[T], data: Any) -> T:
    """Return the data as the type `shape`. Raise ShapeError for the first part that does not match the type."""
    return cast(T, _loader(cast(Any, shape))(data))


def validation_error(shape: Any, data: Any) -> str | None:
    """Return a message that says where the data does not match the type `shape`, or None if it matches."""
    try:
        load(shape, data)
    except ShapeError as error:
        return str(error)
    return None


def declared_keys(shape: Any) -> tuple[dict[str, Any], list[str]]:
    """Return the type of each key of a TypedDict or dataclass, and the list of required keys."""
    hints = typing.get_type_hints(shape, include_extras=True)
    if not is_dataclass(shape):
        return hints, [key for key in hints if key in shape.__required_keys__]
    required = [f.name for f in fields(shape) if f.default is MISSING and f.default_factory is MISSING]
    return {field.name: hints[field.name] for field in fields(shape)}, required


@cache
def _loader(shape: Any) -> _Loader:
    """Return a function that loads data as the type `shape`.

    The function is cached, because the report of a large fleet has a million values.
    """
    origin, arguments = get_origin(shape), get_args(shape)
    if shape is Any:
        return lambda data: data
    if origin in _WRAPPERS:
        text = next((note for note in arguments[1:] if isinstance(note, Text)), None)
        return _text_loader(text) if text else _loader(arguments[0])
    if origin in _UNIONS:
        return _union_loader([_loader(argument) for argument in arguments])
    if origin is Literal:
        return _choice_loader({choice: choice for choice in arguments})
    if origin in (list, tuple, Sequence):
        return _list_loader(tuple if origin is tuple else list, _loader(arguments[0]))
    if origin in (dict, Mapping):
        load_value = _loader(arguments[1])
        return lambda data: {key: _part(key, load_value, item) for key, item in _expect(dict, data).items()}
    if shape in _NAMES:
        return lambda data: _expect(shape, data)
    if issubclass(shape, Enum):
        return _choice_loader({member.value: member for member in shape})
    return _object_loader(shape)


def _expect(kind: Any, data: Any) -> Any:
    if not isinstance(data, _ACCEPTED.get(kind, kind)):
        raise ShapeError(f"is not {_NAMES[kind]}")
    return data


def _part(key: Any, loader: _Loader, data: Any) -> Any:
    try:
        return loader(data)
    except ShapeError as error:
        raise ShapeError(error.fault, (str(key), *error.path)) from None


def _text_loader(text: Text) -> _Loader:
    def load_text(data: Any) -> Any:
        try:
            is_accepted = isinstance(data, str) and text.accepts(data)
        except ValueError:
            is_accepted = False
        if not is_accepted:
            raise ShapeError(f"is not {text.name}")
        return data

    return load_text


def _choice_loader(choices: Mapping[Any, Any]) -> _Loader:
    """Return a function that accepts only the keys of `choices`, and converts each key to its value."""

    def load_choice(data: Any) -> Any:
        if not isinstance(data, (str, int)) or data not in choices:
            raise ShapeError(f"is not one of {', '.join(map(str, choices))}")
        return choices[data]

    return load_choice


def _union_loader(loaders: Sequence[_Loader]) -> _Loader:
    def load_first_that_fits(data: Any) -> Any:
        errors = []
        for loader in loaders:
            try:
                return loader(data)
            except ShapeError as error:
                errors.append(error)
        raise errors[0]

    return load_first_that_fits


def _list_loader(kind: Any, load_item: _Loader) -> _Loader:
    return lambda data: kind(
        _part(f"item {number}", load_item, item) for number, item in enumerate(_expect(list, data), 1)
    )


def _object_loader(shape: Any) -> _Loader:
    hints, required = declared_keys(shape)
    loaders = {key: _loader(hint) for key, hint in hints.items()}
    keeps_other_keys = not is_dataclass(shape)

    def load_object(data: Any) -> Any:
        _expect(dict, data)
        for key in required:
            if key not in data:
                raise ShapeError("is missing", (key,))
        known = {key: _part(key, loaders[key], item) for key, item in data.items() if key in loaders}
        return {**data, **known} if keeps_other_keys else shape(**known)

    return load_object
