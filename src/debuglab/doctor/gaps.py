"""Mark the unknown parts of a text.

A "gap" is a marker that replaces an unknown part, and holds the reason why the part is unknown. For example, the
doctor still sees the -G in `-I$(Unknown) -G`, and reports `unknown` only if an unknown part could change the
result.
"""

import re

# These control characters can't occur in a project file. The reason is hex-encoded, so it survives splitting and
# changes of letter case.
_GAP = re.compile("[\x00\x02]([0-9a-fA-F]*)\x01")
_DECISIVE = re.compile(r"\x00|@|-(G|g|-debug|-device-debug|optf|-options-file)\b")


def gap(reason: str) -> str:
    return f"\x00{reason.encode(errors='replace').hex()}\x01"


def one_of(reason: str, *candidates: str) -> str:
    """Return a marker (a gap) for a text that is not known exactly, but must be one of the strings in `candidates`.

    The returned marker records whether any string in `candidates` could turn on debug information.
    """
    return gap(reason) if any(map(_DECISIVE.search, candidates)) else "\x02" + gap(reason)[1:]


def reason_of(text: str) -> str | None:
    """Return the reason of the first gap (a marker for an unknown part) in the text, or None if it has no gap."""
    match = _GAP.search(text) if "\x01" in text else None
    return bytes.fromhex(match[1]).decode() if match else None


def may_be_any_option(word: str) -> bool:
    return word.startswith("\x00")


def could_equal(text: str, known: str) -> bool:
    """Return whether the text could equal `known`.

    Only the parts before the first unknown part (gap) and after the last are compared.
    """
    pieces = _GAP.split(text)
    return known.startswith(pieces[0]) and known.endswith(pieces[-1])


def shown(text: str) -> str:
    return _GAP.sub("?", text)
