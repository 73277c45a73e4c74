"""Name the cause of a failed proof (debugger test), from the tool output that the host returned or stored."""

from collections.abc import Mapping
from typing import Any

from ....module_utils.proof.results import COUNTERS_NOT_REACHED, FAULT_MISSED
from ...causes import find_cause


def with_cause(result: Mapping[str, Any]) -> dict[str, Any]:
    """Return the result without `output`. If the output holds a known error, use the cause of that error."""
    named = dict(result)
    output = named.pop("output", None)
    cause = find_cause(output) if output else None
    if cause is None:
        return named
    if named["outcome"] == "passed_over":
        return named | {"summary": f"{COUNTERS_NOT_REACHED}: {cause.meaning}"}
    # The sanitizer's test program writes out of bounds on purpose, so that write is never the cause.
    if (named.get("stage"), cause.id) == ("sanitize", "illegal_address"):
        cause = FAULT_MISSED
    return named | {"cause": cause.id, "summary": cause.meaning, "remedy": cause.remedy}
