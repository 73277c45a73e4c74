"""Text with gaps: what can't be worked out travels inside a value, with its reason.

So `-I$(Unknown) -G` still shows its -G, and only a value that decides something ends as unknown.
"""

import re

# No project file can hold these characters, and hex survives splitting and changes of case.
_GAP = re.compile("[\x00\x02]([0-9a-fA-F]*)\x01")
_DECISIVE = re.compile(r"\x00|@|-(G|g|-debug|-device-debug|optf|-options-file)\b")


def gap(reason: str) -> str:
    return f"\x00{reason.encode(errors='replace').hex()}\x01"


def one_of(reason: str, *candidates: str) -> str:
    """A gap for one of some known texts. It remembers if none of them could turn debug information on."""
    return gap(reason) if any(map(_DECISIVE.search, candidates)) else "\x02" + gap(reason)[1:]


def reason_of(text: str) -> str | None:
    """Why this text isn't wholly known; None if it is."""
    match = _GAP.search(text) if "\x01" in text else None
    return bytes.fromhex(match[1]).decode() if match else None


def may_be_any_option(word: str) -> bool:
    return word.startswith("\x00")


def could_equal(text: str, known: str) -> bool:
    """Judged by what stands before the first gap and after the last."""
    pieces = _GAP.split(text)
    return known.startswith(pieces[0]) and known.endswith(pieces[-1])


def shown(text: str) -> str:
    return _GAP.sub("?", text)
