"""The programs that are installed on a Windows host."""

import ntpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ...core.version import Version

_NVIDIA_PACKAGE = "{b2fe1952-0186-46c3-baec-a80aa35ac5b8}_"
_COMPILER_TEST = re.compile(r"_MSC_VER\s*<\s*(\d{4})\s*\|\|\s*_MSC_VER\s*(>=?)\s*(\d{4})")


def same_path(one: str, other: str) -> bool:
    return ntpath.normcase(ntpath.normpath(one.strip('"'))) == ntpath.normcase(
        ntpath.normpath(other.strip('"'))
    )


@dataclass(frozen=True)
class Windows:
    """The collected system facts that exist only on Windows."""

    PROBE: ClassVar[str] = "system"
    is_server: bool
    is_laptop: bool
    folders: Mapping[str, str]  # system folders, by the name of their environment variable

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(raw["server"], raw.get("laptop", False), raw["folders"])

    def expand(self, path: str) -> str:
        return re.sub(r"^%([^%]+)%", lambda variable: self.folders[variable[1]], path)


@dataclass(frozen=True)
class Program:
    key: str  # the program's uninstall registry key, below HKLM
    owner: str | None  # the role that installed the program
    name: str
    version: Version | None
    from_nvidia: bool
    installed_on: str  # YYYYMMDD, or empty
    registered_at: int | None  # when its uninstall key last changed, in ticks of 100 ns
    location: str
    uninstall_command: str
    is_msi: bool

    @property
    def id(self) -> str:
        return self.key.rsplit("\\", 1)[1]


@dataclass(frozen=True)
class Programs:
    """The installed programs that are from NVIDIA, or that debuglab installed."""

    PROBE: ClassVar[str] = "programs"
    all: tuple[Program, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        def program(row: Any) -> Program:
            entry = {name.lower(): str(value["data"]) for name, value in row["entry"].items()}
            name = entry.get("displayname", "")
            return Program(
                key=row["key"],
                owner=row["owner"],
                name=name,
                version=Version.find(entry.get("displayversion", "")),
                from_nvidia="NVIDIA" in name + entry.get("publisher", ""),
                installed_on=entry.get("installdate", ""),
                registered_at=row.get("written"),
                location=entry.get("installlocation", ""),
                uninstall_command=entry.get("uninstallstring", ""),
                is_msi=entry.get("windowsinstaller") == "1",
            )

        return cls(tuple(map(program, raw)))

    def package(self, name: str) -> Program | None:
        """Return the installed NVIDIA package with this internal name, such as Display.Driver, or None."""
        return next((p for p in self.all if p.id.lower() == _NVIDIA_PACKAGE + name.lower()), None)

    def removable(self, role: str) -> list[Program]:
        """Return the NVIDIA programs that the role installed and that have an uninstaller.

        The components of a CUDA Toolkit have no uninstaller; the toolkit's uninstaller removes them.
        """
        return [
            p for p in self.all if p.owner == role and p.from_nvidia and (p.is_msi or p.uninstall_command)
        ]

    @property
    def nsight_vse(self) -> dict[Version, Program]:
        """Return the installed Nsight Visual Studio Edition programs, by release.

        The release is read from the program's name, because the version in the registry has only a two-digit year.
        """
        named = ((re.search(r"Nsight Visual Studio Edition (\d+\.\d+)", p.name), p) for p in self.all)
        return {Version.parse(match[1]): program for match, program in named if match}


@dataclass(frozen=True)
class VisualStudio:
    path: str
    major: int
    edition: str  # community, professional, enterprise, buildtools, ...
    complete: bool
    awaits_reboot: bool  # `complete` is False until that reboot
    installed_on: str
    installed_at: int | None  # in ticks of 100 ns
    components: frozenset[str]  # the installed components, among those that the survey looked for
    toolsets: tuple[Version, ...]  # the MSVC toolsets that have a 64-bit cl.exe, with the default first
    customizations: frozenset[str]  # the paths of the installed MSBuild extensions

    @property
    def is_ide(self) -> bool:
        return self.edition != "buildtools"


@dataclass(frozen=True)
class VisualStudios:
    PROBE: ClassVar[str] = "visual_studio"
    instances: tuple[VisualStudio, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        def instance(row: Any) -> VisualStudio:
            default = Version.find(row["default_toolset"])
            toolsets = filter(None, (Version.find(path.split("\\")[-5]) for path in row["compilers"]))
            return VisualStudio(
                path=row["path"],
                major=int(row["version"].split(".")[0]),
                edition=row["product"].rsplit(".", 1)[-1].lower(),
                complete=bool(row["complete"]),
                awaits_reboot=bool(row.get("awaits_reboot")),
                installed_on=row["installed_on"] or "",
                installed_at=row.get("installed_at"),
                components=frozenset(row["components"]),
                toolsets=tuple(
                    sorted(toolsets, key=lambda toolset: (toolset == default, toolset), reverse=True)
                ),
                customizations=frozenset(row["customizations"]),
            )

        return cls(tuple(map(instance, raw)))


def parse_compiler_range(host_config: str) -> range | None:
    """Return the range of _MSC_VER values that a CUDA Toolkit's host_config.h accepts, or None if none is found."""
    test = _COMPILER_TEST.search(host_config)
    return range(int(test[1]), int(test[3]) + (test[2] == ">")) if test else None


@dataclass(frozen=True)
class ToolkitContents:
    # the file patterns, among those that the survey looked for, that match a file in the toolkit
    files: frozenset[str]
    integration: tuple[str, ...]  # the paths of the toolkit's MSBuild extensions
    compilers: range | None


@dataclass(frozen=True)
class ToolkitFolders:
    PROBE: ClassVar[str] = "toolkits"
    by_path: Mapping[str, ToolkitContents]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            {
                row["path"]: ToolkitContents(
                    frozenset(row["files"]),
                    tuple(row["integration"]),
                    parse_compiler_range(row["host_config"]),
                )
                for row in raw
            }
        )


@dataclass(frozen=True)
class NsightFolders:
    PROBE: ClassVar[str] = "nsight_vse"
    monitors: Mapping[Version, str]  # the path of each release's Nsight.Monitor.exe; empty if it has none

    @classmethod
    def parse(cls, raw: Any) -> Self:
        releases = ((Version.find(ntpath.basename(row["path"])), row["monitor"]) for row in raw)
        return cls({release.release: monitor for release, monitor in releases if release})


@dataclass(frozen=True)
class Projects:
    PROBE: ClassVar[str] = "projects"
    files: tuple[str, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(tuple(raw))
