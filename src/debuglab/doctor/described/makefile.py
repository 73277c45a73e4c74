"""What plain `make` would give nvcc, as far as a Makefile's text tells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status

from ..build import Build, Unit
from ..commands.advice import MAKE, advice_for
from ..commands.command import Command, unit_of
from ..commands.shell import commands_in_line
from ..diagnosis import Place, diagnose
from ..files import locate, read_text, relative
from ..gaps import gap, reason_of, shown
from .make_variables import Variable, Variables, split_arguments, substitute
from .sources import cuda_sources

_DEEPEST_INCLUDE = 16
_ASSIGNMENT = re.compile(r"(?:(?:export|override|private)\s+)*([^\s:=#+?!]+)\s*(:{0,3}=|[+?!]=)\s*(.*)")
_RULE = re.compile(r"((?:\$\([^()]*\)|[^:=])+)::?(?!=)(.*)")
_CONDITION = re.compile(r"(else\s+)?(ifeq|ifneq|ifdef|ifndef)\b\s*(.*)")
_DEVICE_DEBUG = re.compile(r"(?<![\w-])(-G|--device-debug)(?![\w-])")


@dataclass
class Rule:
    targets: str
    prerequisites: str
    doubt: str | None
    recipe: list[tuple[str, Place, str | None]] = field(default_factory=list)


@dataclass
class Branch:
    words: str
    holds: bool | str  # a text says why it can't be told
    earlier: bool | str = False  # whether a branch before this one was taken


class Makefile:
    def __init__(self, path: Path) -> None:
        self.path, self.variables = path, Variables(path.parent)
        self.rules: list[Rule] = []
        self.unread: str | None = None  # an included file that is not there, and may set anything
        self.other_way: str | None = None  # where the Makefile has a -G that plain make does not take
        self._for_some: list[tuple[str, re.Match[str], Place]] = []  # assignments for named targets alone
        self._read(path, 0, None)

    def _read(self, path: Path, depth: int, outer_doubt: str | None) -> None:
        if depth > _DEEPEST_INCLUDE:
            raise UserError(f"{path} includes itself, or Makefiles are nested too deep")
        branches: list[Branch] = []
        rule, defining = None, None
        for raw, place in _logical_lines(path):
            line = re.sub(r"(?<!\\)#.*", "", raw).strip()
            skipped = next((branch for branch in branches if branch.holds is False), None)
            doubt = next((b.holds for b in branches if isinstance(b.holds, str)), outer_doubt)
            if defining is not None:
                defining = None if line == "endef" else defining
            elif raw.startswith("\t") and rule:
                rule.recipe += [] if skipped else [(raw.strip().lstrip("@+- "), place, doubt)]
            elif self._branch(line, branches, place) or not line:
                continue
            elif line.startswith("define "):
                defining = line.split()[1]
                self.variables.table[defining] = Variable(gap(f"{defining} is a macro"), True, place)
            elif skipped:
                if _DEVICE_DEBUG.search(line):
                    self.other_way = f"line {place.line} adds it only with `{skipped.words}`"
            elif assignment := _ASSIGNMENT.fullmatch(line):
                rule = None
                name, operator, text = assignment.groups()
                self.variables.assign(self.variables.expand(name), operator, text, place, doubt)
            elif included := re.fullmatch(r"([-s]?)include\s+(.*)", line):
                self._include(included[2], bool(included[1]), depth, doubt)
            elif heading := _RULE.fullmatch(line):
                rule = self._rule(heading, place, doubt)
            elif "$(eval" in line:
                self.unread = f"line {place.line} of {path.name} makes rules with $(eval)"

    def _branch(self, line: str, branches: list[Branch], place: Place) -> bool:
        condition = _CONDITION.fullmatch(line)
        if line == "endif":
            del branches[-1:]
        elif condition and not condition[1]:
            branches.append(Branch(line, self._holds(condition[2], condition[3], place)))
        elif branches and (condition or line == "else"):
            last = branches[-1]
            earlier = True if True in (last.earlier, last.holds) else last.earlier or last.holds
            holds = self._holds(condition[2], condition[3], place) if condition else True
            words = line if condition else f"the else of {last.words}"
            branches[-1] = Branch(
                words, False if earlier is True or holds is False else earlier or holds, earlier
            )
        else:
            return False
        return True

    def _holds(self, test: str, text: str, place: Place) -> bool | str:
        if test.endswith("def"):
            variable = self.variables.table.get(self.variables.expand(text))
            sides = [variable.text.strip() if variable else "", ""]
        else:
            quoted = re.findall(r"\"[^\"]*\"|'[^']*'", text)
            written = split_arguments(text, 1)[0] if text.startswith("(") else [side[1:-1] for side in quoted]
            sides = [self.variables.expand(side).strip() for side in written]
        if len(sides) != 2 or reason_of("".join(sides)):
            return f"only make can tell whether the condition in line {place.line} holds"
        return (sides[0] == sides[1]) == (test in ("ifeq", "ifndef"))

    def _include(self, names: str, is_optional: bool, depth: int, doubt: str | None) -> None:
        for name in self.variables.expand(names).split():
            if not reason_of(name) and (path := locate(self.path.parent, name)).is_file():
                self._read(path, depth + 1, doubt)
            elif not is_optional and not name.endswith(".d"):
                self.unread = f"it includes {shown(name)}, which can't be found"

    def _rule(self, heading: re.Match[str], place: Place, doubt: str | None) -> Rule | None:
        targets, rest = self.variables.expand(heading[1]), heading[2].strip()
        if assignment := _ASSIGNMENT.fullmatch(rest):
            self._for_some.append((targets.strip(), assignment, place))
            return None
        prerequisites, __, inline = rest.partition(";")
        prerequisites = self.variables.expand(prerequisites).partition("|")[0]
        if targets.strip() in (".cu.o", ".cu"):
            targets, prerequisites = "%.o", "%.cu"
        elif ":" in prerequisites:  # a static pattern rule
            targets, __, prerequisites = prerequisites.partition(":")
        self.rules.append(
            Rule(targets.strip(), prerequisites, doubt, [(inline, place, doubt)] if inline else [])
        )
        return self.rules[-1]

    def _settle_target_variables(self) -> None:
        """A target's own variables reach all that it depends on. For the first target that is the whole build."""
        goal = next(
            (rule for rule in self.rules if not rule.targets.startswith(".") and "%" not in rule.targets),
            None,
        )
        wanted = {
            word for rule in self.rules for word in rule.prerequisites.split() if rule.targets != ".PHONY"
        }
        for targets, assignment, place in self._for_some:
            name, operator, text = assignment.groups()
            if goal and targets == goal.targets:
                self.variables.assign(name, operator, text, place, None)
            elif re.fullmatch(r"[\w-]+", targets) and targets not in wanted:
                if _DEVICE_DEBUG.search(self.variables.expand(text)):
                    self.other_way = f"line {place.line} adds it only for `make {targets}`"
            else:
                doubt = f"line {place.line} sets {name} for {shown(targets)} alone"
                self.variables.assign(name, operator, text, place, doubt)

    def units(self) -> Iterator[Unit]:
        self._settle_target_variables()
        on_disk = [relative(path, self.path.parent) for path in cuda_sources(self.path.parent)]
        named: set[Path] = set()
        # A rule that names its files wins over a pattern.
        for rule in sorted(self.rules, key=lambda rule: "%" in rule.targets):
            is_pattern = "%" in rule.targets
            for inputs, target in self._instances(rule, on_disk) if rule.recipe else ():
                for command, flags in self._commands(rule, inputs, target):
                    if not is_pattern:
                        named.add(command.source)
                    if not is_pattern or command.source not in named:
                        yield self._unit(command, flags)

    def _instances(self, rule: Rule, on_disk: list[str]) -> list[tuple[str, str]]:
        pattern = next((word for word in rule.prerequisites.split() if "%" in word), None)
        if pattern is None:
            return [(rule.prerequisites, rule.targets)]
        pattern = pattern.removeprefix(f"{self.path.parent}/").removeprefix("./")
        pattern = "%.cu" if reason_of(pattern) and pattern.endswith(".cu") else pattern
        fitting = (name for name in on_disk if substitute(pattern, "", name) == "")
        return [(name, substitute(pattern, rule.targets, name)) for name in fitting]

    def _commands(self, rule: Rule, inputs: str, target: str) -> Iterator[tuple[Command, str | None]]:
        """Each with the name of the variable that holds its flags."""
        table = self.variables.table
        automatic = {"<": next(iter(inputs.split()), ""), "@": target, "*": target.rpartition(".")[0]}
        table |= {
            name: Variable(text, True) for name, text in (automatic | dict.fromkeys("^+?", inputs)).items()
        }
        for text, place, doubt in rule.recipe:
            self.variables.used.clear()
            line = self.variables.expand(text).lstrip("@ ")
            if "nvcc" not in line.lower() or line.startswith(("echo", "printf")):
                continue
            held = [
                name for name in self.variables.used if re.search("FLAGS|OPT", name) and table[name].place
            ]
            # Any other variable may be one that the recipe hands to the host compiler.
            direct = [] if re.search("-Xcompiler|--compiler-options", line) else held
            flags = next((name for name in held if re.search("NV|CU", name)), next(iter(direct), None))
            for command in commands_in_line(line, self.path.parent, (flags and table[flags].place) or place):
                unseen = self.unread or (doubt if doubt != rule.doubt else None)
                yield command._replace(words=[*command.words, *([gap(unseen)] if unseen else [])]), flags

    def _unit(self, command: Command, flags: str | None) -> Unit:
        advice, words = (
            advice_for(command.words, MAKE),
            f"{flags} has none" if flags else "its recipe has none",
        )
        if advice is MAKE and self.other_way:
            words, remedy = self.other_way, "Run make that way, with -B so that all is built again."
            advice = MAKE._replace(device_debug=remedy)
        elif advice is MAKE and flags:
            advice = MAKE._replace(device_debug=MAKE.device_debug.replace("nvcc's flags", flags))
        return unit_of(command, False, advice, words)


def _logical_lines(path: Path) -> Iterator[tuple[str, Place]]:
    begun: list[str] = []
    for number, line in enumerate([*read_text(path).body.splitlines(), ""], 1):
        begun.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield " ".join(begun), Place(path, number - len(begun) + 1)
            begun = []


def read(path: Path) -> Build:
    try:
        makefile = Makefile(path)
        units = list(makefile.units())
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    build = Build(path, "", [], windows=False, units=units)
    if not units and (makefile.unread or cuda_sources(path.parent)):
        found = f"no nvcc command is plain in {path.name}" + (
            f": {makefile.unread}" if makefile.unread else ""
        )
        why = "It may call other Makefiles, or compute its commands."
        remedy = "Run the doctor with --trust, which runs `make -n`. Or give it the built file, or a log of the build."
        build.problems.append(
            diagnose("project.device_debug", Status.UNKNOWN, found, Place(path), why=why, remedy=remedy)
        )
    return build
