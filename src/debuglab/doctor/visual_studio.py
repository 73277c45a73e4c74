"""Read a Visual Studio solution or project file, and return its builds."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status

from .build import Build, NoSuchConfiguration, Origin, Treatment, choose_configurations
from .diagnosis import Diagnosis, diagnose
from .files import exists
from .msbuild.evaluator import load_project_file
from .msbuild.project import Project, configurations_of
from .msbuild.solution import Member, read_solution, solution_of


class VisualStudio:
    def __init__(self, wanted: str | None) -> None:
        self.wanted = wanted
        # A property sheet that a solution's projects share is parsed once.
        self.load = lru_cache(maxsize=64)(load_project_file)

    def project(self, path: Path) -> list[Build]:
        return list(self._builds(path, self.wanted, solution_of(path)))

    def solution(self, path: Path) -> Iterator[Build | Diagnosis]:
        solution = read_solution(path)
        names = (
            choose_configurations(solution.configurations, self.wanted, path)
            if solution.configurations
            else [""]
        )
        for member in solution.members:
            if not exists(member.path):
                yield diagnose(
                    "project.readable", Status.UNKNOWN, f"{member.path.name} is missing", member.place
                )
                continue
            try:
                for name in names:
                    for build in self._member(member, name, path):
                        build.configurations = solution.configurations or build.configurations
                        yield build
            except NoSuchConfiguration as error:
                remedy = "Choose a configuration that the project has, in Build > Configuration Manager."
                yield diagnose("project.readable", Status.UNKNOWN, str(error), member.place, remedy=remedy)
            except (UserError, OSError) as error:
                yield diagnose("project.readable", Status.BLOCKED, str(error), member.place)

    def _member(self, member: Member, name: str, solution: Path) -> Iterator[Build]:
        mapped = member.configurations.get(name.lower())
        for build in self._builds(member.path, mapped or name.partition("|")[0] or self.wanted, solution):
            if mapped and name.lower() not in member.built:
                words = f"the solution does not build {member.path.name} in {name}"
                origin = Origin(
                    member.place, words, "Tick Build for the project in Build > Configuration Manager."
                )
                for unit in build.units:
                    unit.treatment, unit.origin = Treatment.EXCLUDED, origin
            if mapped and mapped.partition("|")[0].lower() != name.partition("|")[0].lower():
                build.chosen_by = Origin(member.place, f"the solution's {name} builds it as {mapped}")
            yield build

    def _builds(self, path: Path, wanted: str | None, solution: Path | None) -> Iterator[Build]:
        if path.suffix.lower() == ".vcproj":
            from .vcproj import OldProject

            old = OldProject(path)
            yield from map(old.build, choose_configurations(old.configurations, wanted, path))
            return
        root = self.load(path)
        names = configurations_of(root, self.load)
        for name in choose_configurations(names, wanted, path):
            build = Project(root, name, solution, self.load).build(names)
            build.solution = solution
            yield build
