"""Every check id that a finding can carry, for `debuglab checks` and `debuglab explain`.

`make docs` writes the file from the checks' declarations: importing them all takes several times as long
as the rest of either command.
"""

import json
from pathlib import Path
from typing import NamedTuple

CATALOGUE_FILE = Path(__file__).with_suffix(".json")


class Listing(NamedTuple):
    id: str
    systems: list[str]
    role: str | None
    why: str
    remedy: str


def catalogue() -> list[Listing]:
    return [Listing(**fields) for fields in json.loads(CATALOGUE_FILE.read_bytes())]
