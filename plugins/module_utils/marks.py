"""How debuglab marks its own part of something that it shares with other people."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

# On an nftables table, an nftables rule, a ufw rule and a block of lines.
MARK = "debuglab"


class Block(NamedTuple):
    """Our lines in a text file, between `# BEGIN name` and `# END name`, as Ansible's blockinfile writes them."""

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
        """No lines give no block."""
        return "\n".join([f"# BEGIN {self.name}", *lines, f"# END {self.name}\n"]) if lines else ""

    def is_up_to_date(self, text: str, lines: Sequence[str]) -> bool:
        return self.is_in(text) == bool(lines) and self.lines_in(text) == list(lines)
