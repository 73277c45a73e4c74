"""Find known error messages in a text, and return the cause and the remedy of each."""

import io
from typing import IO

from ...module_utils.cause import Cause
from .entry import Entry, all_entries
from .ranking import Explanation, rank
from .scan import scan

__all__ = ["Cause", "Entry", "Explanation", "all_entries", "explain", "find_cause"]


def explain(log: IO[str] | str) -> list[Explanation]:
    """Return an explanation for each known message in the log. Errors come before warnings."""
    phrases = {phrase for entry in all_entries() for phrase in entry.phrases}
    return rank(all_entries(), scan(io.StringIO(log) if isinstance(log, str) else log, phrases))


def find_cause(text: str) -> Cause | None:
    """Return the likeliest cause of the first known error in the text. Warnings are ignored."""
    explanation = next((one for one in explain(text) if not one.entries[0].minor), None)
    return explanation.as_cause() if explanation else None
