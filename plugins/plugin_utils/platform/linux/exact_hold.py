"""Hold packages at their installed versions, with an apt pin or a dnf version lock that debuglab writes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ....module_utils.marks import MARK, Block
from ...core.check import blocked, drift, drift_if, ok
from ...core.finding import Finding
from ...core.host import Host
from . import files, holds
from .found_files import Files
from .packages import Package, Packages
from .systems import platform_of

LOCK_FILE = "/etc/dnf/plugins/versionlock.list"
LOCK_PLUGIN = "python3-dnf-plugin-versionlock"
# With a pin priority above 1000, apt keeps the pinned version even if a newer version is available.
HOLD_PRIORITY = 1001


def stanza(names: Iterable[str], versions: str, priority: int) -> str:
    return f"Package: {' '.join(names)}\nPin: version {versions}\nPin-Priority: {priority}\n"


def lacks_lock_plugin(host: Host) -> bool:
    return platform_of(host).manager == "dnf" and LOCK_PLUGIN not in host.read(Packages).names


@dataclass(frozen=True)
class ExactHold:
    label: str

    @property
    def _pin_file(self) -> str:
        return f"/etc/apt/preferences.d/debuglab-{self.label}"

    @property
    def _block(self) -> Block:
        return Block(f"{MARK} {self.label}")

    def is_there(self, host: Host) -> bool:
        found = host.read(Files)
        return self._pin_file in found.contents or self._block.is_in(found.text(LOCK_FILE))

    def wanted_files(
        self, host: Host, packages: Sequence[Package], beside: files.Wanted | None = None
    ) -> files.Wanted:
        """Return the files that hold these packages at their versions. If `packages` is empty, the hold is removed.

        `beside` maps the other files that the caller is about to write to their new content. dnf keeps all version
        locks in one file, so the result must keep any version locks that `beside` adds to that file.
        """
        is_held_by_user = all(package.held for package in packages) or holds.held_by_others(host, packages)
        if is_held_by_user and not self.is_there(host):
            return {}
        if platform_of(host).manager == "apt":
            stanzas = sorted(stanza([package.name], package.version, HOLD_PRIORITY) for package in packages)
            return {self._pin_file: files.HEADER + "\n".join(stanzas) if stanzas else None}
        text = str((beside or {}).get(LOCK_FILE, host.read(Files).text(LOCK_FILE)))
        other_lines = self._block.removed_from(text).splitlines()
        locked = {re.sub(r"-[0-9]+:.*", "", line) for line in other_lines}
        lines = sorted(
            f"{package.name}-{'' if ':' in package.version else '0:'}{package.version}.*"
            for package in packages
            if package.name not in locked
        )
        if self._block.is_up_to_date(text, lines):
            return {}
        return {LOCK_FILE: "".join(f"{line}\n" for line in other_lines) + self._block.text(lines)}

    def finding(self, host: Host, packages: Sequence[Package], expected: str, variable: str) -> Finding:
        faults = files.faults(self.wanted_files(host, packages), host)
        if not packages:
            return drift_if(faults, "no package hold by debuglab", "none")
        if other := holds.held_by_others(host, packages):
            return ok(expected, f"held by {other}")
        if faults or lacks_lock_plugin(host):
            return drift(expected, faults or f"no {LOCK_PLUGIN}")
        if reason := holds.overridden(host, packages):
            return blocked(
                expected,
                reason,
                f"Change the file that overrides debuglab's package hold, or set {variable}: false.",
            )
        return ok(expected, "held")
