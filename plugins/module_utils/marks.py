"""Marks debuglab's entries in files and firewall rules that other people also edit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

# This text marks debuglab's nftables table, nftables rules, ufw rules and blocks of lines in files.
MARK = "debuglab"


class Block(NamedTuple):
    """Represents debuglab's lines in a text file, between `# BEGIN name` and `# END name`.

    Ansible's blockinfile module writes the same markers.
    """

    name: str = MARK

    @property
    def _pattern(self) -> str:
        name = re.escape(self.name)
        return rf"(?ms)^# BEGIN {name}\r?\n(.*?)^# END {name}\r?$\n?"

    def is_in(self, text: str) -> bool:
        return bool(re.search(self._pattern, text))

    def lines_in(self, text: str) -> list[str]:
        return "".join(re.findall(self._pattern, text)).splitlines()

    def removed_from(self, text: str) -> str:
        return re.sub(self._pattern, "", text)

    def text(self, lines: Sequence[str]) -> str:
        """Return the lines between BEGIN and END markers, or an empty string if there are no lines."""
        return "\n".join([f"# BEGIN {self.name}", *lines, f"# END {self.name}\n"]) if lines else ""

    def is_up_to_date(self, text: str, lines: Sequence[str]) -> bool:
        return self.is_in(text) == bool(lines) and self.lines_in(text) == list(lines)
