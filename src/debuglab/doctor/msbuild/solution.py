"""Read the C++ projects in a .sln or .slnx solution, and the configuration in which each project is built."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..diagnosis import Place
from ..files import locate, names_in, read_text
from ..xmltree import Node, parse_xml

SOLUTION_SUFFIXES = (".sln", ".slnx")
PROJECT_SUFFIXES = (".vcxproj", ".vcproj")
_FOLDERS_SEARCHED = 5
_PROJECT = re.compile(r'Project\("[^"]*"\)\s*=\s*"[^"]*"\s*,\s*"([^"]*)"\s*,\s*"(\{[^"]*)"', re.IGNORECASE)
_MAPPING = re.compile(r"(\{[^}]*\})\.(.+)\.(ActiveCfg|Build\.0)\s*=\s*(.+)", re.IGNORECASE)


@dataclass
class Member:
    path: Path
    place: Place
    # The key is the solution's configuration, in lower case.
    configurations: dict[str, str] = field(default_factory=dict)
    built: set[str] = field(default_factory=set)


@dataclass
class Solution:
    path: Path
    configurations: list[str]
    members: list[Member]


def read_solution(path: Path) -> Solution:
    text = read_text(path)
    solution = _slnx(parse_xml(path, text)) if path.suffix.lower() == ".slnx" else _sln(path, text.body)
    solution.members = [m for m in solution.members if m.path.suffix.lower() in PROJECT_SUFFIXES]
    return solution


def solution_of(project: Path) -> Path | None:
    """Return the nearest Visual Studio solution that lists the project.

    The solution's folder is the value of MSBuild's $(SolutionDir).
    """
    for folder in project.parents[:_FOLDERS_SEARCHED]:
        for name, actual in names_in(str(folder)).items():
            if name.endswith(SOLUTION_SUFFIXES):
                try:
                    if project.name.lower() in read_text(folder / actual).content.lower():
                        return folder / actual
                except (UserError, OSError):
                    continue
    return None


def _sln(path: Path, text: str) -> Solution:
    lowered = text.lower()
    if "microsoft visual studio solution file" not in lowered[:4096]:
        raise UserError(f"{path} is not a Visual Studio solution: its first line is missing")
    if not re.search(r"\bendglobal\b", lowered):
        raise UserError(f"{path} is cut short: it has no EndGlobal")
    members: dict[str, Member] = {}
    configurations, section = [], ""
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if project := _PROJECT.match(line):
            members[project[2].lower()] = Member(locate(path.parent, project[1]), Place(path, number))
        elif line.lower().startswith(("globalsection", "endglobalsection")):
            section = line.lower()
        elif "(solutionconfigurationplatforms)" in section and "=" in line:
            configurations.append(line.partition("=")[0].strip())
        elif (mapping := _MAPPING.match(line[:1024])) and (member := members.get(mapping[1].lower())):
            if mapping[3].lower() == "activecfg":
                member.configurations[mapping[2].lower()] = mapping[4]
            else:
                member.built.add(mapping[2].lower())
    return Solution(path, configurations, list(members.values()))


def _slnx(root: Node) -> Solution:
    if root.tag != "solution":
        raise UserError(f"{root.file} is not a solution: its root element is <{root.tag}>")
    types = [n.get("name") for n in root.all("buildtype") if n.get("name")] or ["Debug", "Release"]
    platforms = [n.get("name") for n in root.all("platform") if n.get("name")] or ["Any CPU"]
    pairs = [(kind, platform) for kind in types for platform in platforms]
    members = []
    for node in root.all("project"):
        member = Member(locate(root.file.parent, node.get("path")), node.place)
        for kind, platform in pairs:
            native = {"x86": "Win32", "any cpu": "x64"}.get(platform.lower(), platform)
            mapped = {"buildtype": kind, "platform": native, "build": "true"}
            for rule in node.children:
                asked = (rule.get("solution") or "*|*").lower().partition("|")
                if asked[0] in ("*", kind.lower()) and asked[2] in ("*", platform.lower()):
                    mapped[rule.tag] = rule.get("project") or "true"
            name = f"{kind}|{platform}".lower()
            member.configurations[name] = f"{mapped['buildtype']}|{mapped['platform']}"
            if mapped["build"].lower() == "true":
                member.built.add(name)
        members.append(member)
    return Solution(root.file, ["|".join(pair) for pair in pairs], members)
