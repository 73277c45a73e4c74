"""Check that a value is not None. This replaces `assert`, which Ansible's rules for collections forbid."""

from typing import TypeVar

_Value = TypeVar("_Value")


def required(value: _Value | None) -> _Value:
    if value is None:
        raise AssertionError("a required value is None, because the step that sets it has not run yet")
    return value
