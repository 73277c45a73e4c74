"""Load the error tables, which are the *_errors.toml files in this folder.

Each TOML table describes one cause of an error.
The name of a TOML table is the id of the error cause, and the table's keys are the fields of the class `Entry`.

A phrase is the text of an error message to search for, and it matches if a log has the phrase's words in order.
Letter case, punctuation and line breaks are ignored, but an underscore between two words must be present.
A phrase can also hold:

    {a,b}      either a or b
    ...        up to 200 characters on the same line
    #31        the number 31; a bare # matches any number that no other phrase has in that position
    `regex`    a regular expression, matched against the text in lower case; not allowed at the start
    @NAME      in place of a whole phrase: the list NAME from shared_phrases.toml

When debuglab's breakpoint test (the proof) fails, its finding quotes `meaning`, and users' waivers match that text.
Do not reword the `meaning` field of an error that nvcc, the CUDA runtime, a debugger, a profiler or a container
engine can print while debuglab runs its test programs (the proofs) on a host.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from ..core.tables import load_table

# If two causes of a message are equally likely, the cause from the earlier table is shown first.
_TABLES = (
    "driver",
    "xid",
    "start_up",
    "kernel",
    "container",
    "install",
    "build",
    "windows",
    "debugger",
    "library",
)

Phrases = tuple[str, ...]


class Entry(NamedTuple):
    id: str
    meaning: str
    remedy: str
    source: str  # The address of a page that documents the cause.
    always: Phrases = ()  # These messages always have this cause.
    often: Phrases = ()  # These messages have several possible causes, and this cause is a common one.
    seldom: Phrases = ()  # These messages have several possible causes, and this cause is a rare one.
    consequences: Phrases = ()  # If this cause is certain, these messages result from it and are not shown.
    only_if: Phrases = ()  # The cause applies only if the log also holds one of these phrases.
    unless: Phrases = ()  # The cause does not apply if the log holds one of these phrases.
    likelier_if: Phrases = ()  # The cause is shown first if the log holds one of these phrases.
    check: str = ""  # How the user can tell this cause from the other causes of the same message.
    minor: bool = False  # The message is only a warning or a symptom, so it is shown last.

    @property
    def phrases(self) -> Phrases:
        messages = (*self.always, *self.often, *self.seldom)
        return (*messages, *self.consequences, *self.only_if, *self.unless, *self.likelier_if)


@cache
def all_entries() -> tuple[Entry, ...]:
    return tuple(_entry(id, row) for name in _TABLES for id, row in load_table(f"{name}_errors").items())


def _entry(id: str, row: dict[str, Any]) -> Entry:
    phrases: dict[str, Any] = {
        key: tuple(_expand(value)) for key, value in row.items() if isinstance(value, list)
    }
    return Entry(id, **row | phrases)


def _expand(phrases: Iterable[str]) -> Iterator[str]:
    """Yield the phrases, with each @NAME replaced by the shared list of that name."""
    for phrase in phrases:
        if phrase.startswith("@"):
            name, __, argument = phrase[1:].partition(" ")
            shared = _expand(load_table("shared_phrases")[name])
            yield from (text.replace("<argument>", argument) for text in shared)
        else:
            yield phrase
