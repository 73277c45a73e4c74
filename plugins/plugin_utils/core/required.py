"""For a value that an earlier step has set. Ansible's rules for collections forbid `assert`."""

from typing import TypeVar

_Value = TypeVar("_Value")


def required(value: _Value | None) -> _Value:
    if value is None:
        raise AssertionError("a step was taken before the one that it depends on")
    return value
