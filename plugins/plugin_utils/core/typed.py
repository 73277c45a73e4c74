"""From JSON back to the dataclasses that `dataclasses.asdict` made it of."""

from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def load(kind: type[T], data: Any) -> T:
    """Keys that a class lacks are ignored, and missing ones take their defaults. ValueError names a bad value."""
    return cast(T, _load(kind, data, "it"))


def _load(kind: Any, data: Any, name: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return data
    if origin in (Union, UnionType):
        present = [argument for argument in arguments if argument is not type(None)]
        return None if data is None and present != list(arguments) else _load(present[0], data, name)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**_fields(kind, _expect(dict, data, name)))
    if origin in (list, tuple):
        return origin(_load(arguments[0], item, name) for item in _expect(list, data, name))
    if origin is dict:
        return {key: _load(arguments[1], item, key) for key, item in _expect(dict, data, name).items()}
    if issubclass(kind, Enum):
        return kind(data)
    return _expect(int | float if kind is float else kind, data, name)


def _fields(kind: Any, data: dict[str, Any]) -> dict[str, Any]:
    for field in fields(kind):
        if field.name not in data and field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"{field.name} is missing")
    return {
        name: _load(hint, data[name], name) for name, hint in get_type_hints(kind).items() if name in data
    }


def _expect(kind: Any, data: Any, name: str) -> Any:
    if not isinstance(data, kind):
        raise ValueError(f"{name} has the wrong type")
    return data
