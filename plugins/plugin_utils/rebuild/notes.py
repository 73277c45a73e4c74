"""Format notes about many hosts, so that a note that several hosts share is shown once."""

from collections.abc import Iterable, Mapping


def with_host_names(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Return one line for each different note, such as "gpu1, gpu2: NOTE". The argument has each host's notes."""
    hosts_by_note: dict[str, list[str]] = {}
    for name, of_host in notes.items():
        for note in dict.fromkeys(of_host):
            hosts_by_note.setdefault(note, []).append(name)
    return [f"{', '.join(names)}: {note}" for note, names in hosts_by_note.items()]
