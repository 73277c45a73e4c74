"""Records which packages and repository files each role added, so that debuglab can remove exactly those later."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from .. import state
from ..atomic import write_atomic
from ..change.journal import save_files
from ..records import LEDGER, PackageLedger

# Only root can read these backups, because a repository file may contain a password.
_ORIGINALS = state.SYSTEM_FOLDER / "replaced"
# The owner name for packages that a role installed but could not remove, because another role's packages need them.
LEFT_OVER = "left over"
KEYRING = "cuda-keyring"


class Ledger:
    def __init__(self) -> None:
        record = state.read_undo_record(LEDGER) or PackageLedger(packages={})
        self.packages = record["packages"]
        self.files = record.get("files", [])
        self.written = record.get("written", {})
        self.unfinished = record.get("unfinished", [])

    def save(self) -> None:
        save_files(Path(LEDGER.path))
        record = PackageLedger(packages=self.packages, files=self.files, written=self.written)
        if self.unfinished:
            record["unfinished"] = self.unfinished
        state.write_undo_record(LEDGER, record if self.packages or self.files else {})

    def add_packages(self, owner: str, names: Iterable[str]) -> None:
        self.packages[owner] = sorted({*self.packages.get(owner, []), *names})
        self.save()

    def write(self, path: Path, data: bytes) -> None:
        save_files(path, _original(path))
        is_foreign = path.exists() and not self._is_managed(path)
        # If a backup exists but its record was lost, keep the backup. It is the administrator's original file.
        if is_foreign and not (_original(path).exists() and str(path) not in self.files):
            _ORIGINALS.mkdir(0o700, parents=True, exist_ok=True)
            shutil.copy(path, _original(path))
        entry = self.written.setdefault(str(path), {"texts": [], "replaced": _original(path).exists()})
        entry["texts"] = sorted({*entry["texts"], sha256(data).hexdigest()})
        entry["replaced"] |= is_foreign
        self.add_file(path)
        self.save()
        write_atomic(path, data)

    def add_file(self, path: Path) -> None:
        if str(path) not in self.files:
            self.files.append(str(path))
            self.save()

    def _is_managed(self, path: Path) -> bool:
        """Return True if the file is debuglab's.

        A file that someone else has edited is not debuglab's any more, unless its name contains "debuglab".
        """
        entry = self.written.get(str(path))
        if entry is None or "debuglab" in path.name:
            return str(path) in self.files
        return sha256(path.read_bytes()).hexdigest() in entry["texts"]

    def restore_file(self, path: Path) -> None:
        """Restore the file that debuglab replaced, or delete the file if debuglab created it.

        If the backup of the replaced file is lost, keep debuglab's version, which has the same purpose.
        """
        save_files(path, _original(path))
        has_replaced = str(path) in self.written and self.written[str(path)]["replaced"]
        if path.is_file() and not self._is_managed(path):
            pass
        elif _original(path).exists():
            # Restore the file mode before the content, because the content may be secret.
            path.touch()
            shutil.copymode(_original(path), path)
            shutil.copyfile(_original(path), path)
        elif not has_replaced:
            path.unlink(missing_ok=True)
        self.files.remove(str(path))
        self.written.pop(str(path), None)
        self.save()
        _original(path).unlink(missing_ok=True)


def _original(path: Path) -> Path:
    return _ORIGINALS / str(path).replace("/", "%")
