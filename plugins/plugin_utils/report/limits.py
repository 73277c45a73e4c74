"""Build the --limit value for a list of hosts. A long list is written to a file and passed as `--limit @FILE`."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

_MAX_INLINE_HOSTS = 20


@dataclass
class Limits:
    folder: Path
    # the host list files that the caller must write to `folder`
    files: dict[str, str] = field(default_factory=dict)

    def pattern(self, hosts: Iterable[str]) -> str:
        names = list(dict.fromkeys(hosts))
        if len(names) <= _MAX_INLINE_HOSTS:
            return ",".join(names)
        text = "".join(f"{name}\n" for name in names)
        # The file name is a hash of the content, so that an old command can never read the host list of another run.
        file = f"limits/{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}.txt"
        self.files[file] = text
        return f"@{self.folder.absolute() / file}"
