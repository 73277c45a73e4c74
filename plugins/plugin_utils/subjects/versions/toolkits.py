"""Read the table of CUDA toolkit releases and their driver versions from toolkits.toml."""

from dataclasses import dataclass
from functools import cache

from ...core.tables import load_table
from ...core.version import Version


@dataclass(frozen=True)
class ToolkitRelease:
    version: Version
    linux_driver: Version
    windows_driver: Version

    def driver(self, family: str) -> Version:
        return self.windows_driver if family == "windows" else self.linux_driver


@cache
def toolkit_releases() -> tuple[ToolkitRelease, ...]:
    """Return all known CUDA toolkit releases, oldest first."""
    return tuple(
        ToolkitRelease(*(Version.parse(row[key]) for key in ("version", "linux_driver", "windows_driver")))
        for row in load_table("toolkits")["toolkits"]
    )


@cache
def toolkit_release(version: Version) -> ToolkitRelease | None:
    return next((row for row in toolkit_releases() if row.version == version.release), None)
