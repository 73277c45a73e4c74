"""Choose and sort the causes that fit the phrases found in a log."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...module_utils.cause import Cause
from .entry import Entry, Phrases
from .scan import Hit


class Explanation(NamedTuple):
    hit: Hit
    entries: tuple[Entry, ...]  # The causes that fit this line, with the likeliest first.

    def as_cause(self) -> Cause:
        first = self.entries[0]
        if len(self.entries) == 1:
            return Cause(first.id, first.meaning, first.remedy)
        others = "If that does not help, run `debuglab explain` on the message to see its other causes."
        return Cause(first.id, f"The likeliest cause: {first.meaning}", f"{first.remedy} {others}")


def rank(entries: Sequence[Entry], hits: Mapping[str, Hit]) -> list[Explanation]:
    """Return the explanations in order.

    If the log proves the cause of an error, leave out the other error messages that this cause can produce.
    """

    def holds(phrases: Phrases) -> bool:
        return any(phrase in hits for phrase in phrases)

    possible = [e for e in entries if (not e.only_if or holds(e.only_if)) and not holds(e.unless)]
    proven = [entry for entry in possible if holds(entry.always)]
    explained = {phrase for entry in proven for phrase in (*entry.often, *entry.seldom, *entry.consequences)}
    explanations = [
        Explanation(min(own), (entry,))
        for entry in proven
        if (own := [hits[phrase] for phrase in entry.always if phrase in hits and phrase not in explained])
    ]
    vague = {phrase for entry in possible for phrase in (*entry.often, *entry.seldom) if phrase in hits}
    ambiguous = []
    for phrase in sorted(vague - explained):
        causes = [entry for entry in possible if phrase in entry.often or phrase in entry.seldom]
        causes.sort(key=lambda entry: (not holds(entry.likelier_if), phrase not in entry.often))
        ambiguous.append(Explanation(hits[phrase], tuple(causes)))
    explanations += _without_repeats(ambiguous, explanations)
    return sorted(explanations, key=lambda one: (one.entries[0].minor, one.hit.line))


def _without_repeats(ambiguous: list[Explanation], certain: list[Explanation]) -> list[Explanation]:
    """Remove the error messages that would repeat an explanation.

    If one cause could explain several error messages, keep only the message that has the fewest possible causes.
    """
    kept: list[Explanation] = []
    for message in sorted(ambiguous, key=lambda one: (len(one.entries), one.hit)):
        is_explained = any(one.hit.line == message.hit.line and not one.entries[0].minor for one in certain)
        if not is_explained and not any(one.entries[0] in message.entries for one in kept):
            kept.append(message)
    return kept
