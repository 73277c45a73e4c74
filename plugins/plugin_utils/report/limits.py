"""The --limit of a command for many hosts. A long list goes into a file, which Ansible reads after an @."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

_MAX_SPELT_OUT = 20


@dataclass
class Limits:
    folder: Path
    files: dict[str, str] = field(default_factory=dict)  # to be written into the folder

    def pattern(self, hosts: Iterable[str]) -> str:
        names = list(dict.fromkeys(hosts))
        if len(names) <= _MAX_SPELT_OUT:
            return ",".join(names)
        text = "".join(f"{name}\n" for name in names)
        # Named after its content, so that an old command can never meet another run's hosts.
        file = f"limits/{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}.txt"
        self.files[file] = text
        return f"@{self.folder.absolute() / file}"
