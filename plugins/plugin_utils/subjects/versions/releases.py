"""Read the version tables for Windows: Visual Studio releases, toolkit installers and Nsight VSE releases."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from ...core.tables import load_table
from ...core.version import Version


def _row_for(rows: list[dict[str, Any]], version: Version) -> dict[str, Any]:
    """Return the last table row whose `first` version is not newer than `version`, or {} if there is no such row."""
    return next((row for row in reversed(rows) if Version.parse(row["first"]) <= version), {})


@dataclass(frozen=True)
class StudioRelease:
    year: int
    major: int
    newest_compiler: int
    platform_toolset: str
    channel: str | None
    editions: tuple[str, ...]  # the editions that have a public installer download

    @property
    def msbuild_folder(self) -> str:
        """Return the folder for CUDA's MSBuild extensions, relative to the Visual Studio installation folder."""
        targets = (
            r"Common7\IDE\VC\VCTargets" if self.year == 2017 else rf"MSBuild\Microsoft\VC\v{self.major}0"
        )
        return rf"{targets}\BuildCustomizations"


@cache
def studio_releases() -> tuple[StudioRelease, ...]:
    return tuple(
        StudioRelease(
            row["year"],
            row["major"],
            row["msc"][1],
            row["toolset"],
            row.get("channel"),
            tuple(row["editions"]),
        )
        for row in load_table("visual_studio")["releases"]
    )


def compiler_of(toolset: Version) -> int:
    """Return the _MSC_VER number of an MSVC toolset version. For example, MSVC 14.39 gives 1939."""
    return 1900 + toolset.parts[1]


def platform_toolset_of(toolset: Version) -> str:
    came_with = (release for release in studio_releases() if compiler_of(toolset) <= release.newest_compiler)
    return next(came_with, studio_releases()[-1]).platform_toolset


def compilers_for(toolkit: Version) -> range:
    row = _row_for(load_table("windows_toolkits")["compilers"], toolkit)
    return range(row["lowest"], row["highest"] + 1) if row else range(1901)


@dataclass(frozen=True)
class ToolkitInstaller:
    version: Version
    url: str
    sha256: str | None


@cache
def toolkit_installers() -> tuple[ToolkitInstaller, ...]:
    """Return the known CUDA toolkit installers for Windows, oldest first."""
    table = load_table("windows_toolkits")
    return tuple(
        ToolkitInstaller(Version.parse(row["version"]), table["download"].format(**row), row.get("sha256"))
        for row in table["installers"]
    )


def has_driver(toolkit: Version) -> bool:
    """Return True if the Windows installer of this CUDA toolkit includes a GPU driver."""
    return bool(toolkit.major <= load_table("windows_toolkits")["limits"]["last_with_driver"]["major"])


def toolkit_installer(version: Version) -> ToolkitInstaller | None:
    return next((row for row in reversed(toolkit_installers()) if row.version.matches(version)), None)


@dataclass(frozen=True)
class Component:
    name: str
    core: bool
    files: tuple[str, ...]


def components_of(toolkit: Version | None = None) -> dict[str, Component]:
    """Return the Windows installer's components for one CUDA release, or for all releases if `toolkit` is None."""

    def has(row: dict[str, Any]) -> bool:
        first, last = Version.parse(row.get("first", "0")), Version.parse(row.get("last", "999"))
        return toolkit is None or first <= toolkit.release <= last

    rows = filter(has, load_table("windows_toolkits")["components"])
    return {
        row["name"]: Component(row["name"], row.get("core", False), tuple(row.get("files", ())))
        for row in rows
    }


def bundled_nsight(toolkit: Version) -> Version | None:
    rows = load_table("nsight_vse")["bundled"]
    return next(
        (Version.parse(row["nsight"]) for row in rows if row["toolkit"] == str(toolkit.release)), None
    )


def toolkit_with_nsight(nsight: Version) -> Version | None:
    rows = load_table("nsight_vse")["bundled"]
    return next((Version.parse(row["toolkit"]) for row in rows if row["nsight"] == str(nsight.release)), None)


def nsight_limit(name: str) -> Version:
    return Version.parse(load_table("nsight_vse")["limits"][name]["version"])


def has_monitor(nsight: Version) -> bool:
    return nsight.release <= nsight_limit("last_with_monitor")


def studio_years_for(nsight: Version) -> list[int] | None:
    """Return the Visual Studio years that an Nsight VSE release supports, or None if it is older than the table."""
    return _row_for(load_table("nsight_vse")["visual_studio"], nsight).get("years")


def debuggers_for(nsight: Version, capability: Version) -> list[str] | None:
    """Return the debuggers (Legacy, Next-Gen) of an Nsight VSE release that support a GPU's compute capability.

    Return None if the release is older than every release in nsight_vse.toml.
    """
    row = _row_for(load_table("nsight_vse")["debuggers"], nsight)
    if not row:
        return None
    names = []
    if "legacy" in row and Version.parse(row["legacy"][0]) <= capability <= Version.parse(row["legacy"][1]):
        names.append("Legacy")
    if "next_gen" in row and Version.parse(row["next_gen"]) <= capability:
        names.append("Next-Gen")
    return names
