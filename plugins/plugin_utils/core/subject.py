"""How a subject declares itself. All that lists roles, probes or profiles is derived from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .desired import Desired
from .effects import Effect
from .host import Host, Unobserved
from .undo import Undo

Variables = dict[str, Any]
Condition = Callable[[Desired], bool]


def always(desired: Desired) -> bool:
    return True


@dataclass(frozen=True, kw_only=True, eq=False)
class Subject:
    """Made in the `__init__` of the subject's folder. Its checks are those in the folder's `*checks.py`."""

    role: str = ""  # none for a subject that is only watched
    order: int = 0  # roles run from the lowest to the highest
    profiles: tuple[str, ...] = ()  # those that manage the role
    profile_defaults: Mapping[str, Variables] = field(default_factory=dict)
    # The defaults that follow from what the inventory itself sets. They win over a profile's.
    implies: Callable[[Mapping[str, Any]], Variables] = lambda given: {}
    effects: tuple[Effect, ...] = ()  # those that every run of the role has
    needs_root: Condition = always
    # By system: the role's variables that have no meaning on any other system.
    only_on: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    # For a role that loosens a host: the values with which it loosens nothing. See subjects/scope/rule.py.
    strict_values: Mapping[str, Any] = field(default_factory=dict)
    # By system and variable: a sentence that names a safer way to the same goal.
    narrower: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # By system: the signs that the role has loosened a host. They must need no probe of this subject.
    grants: Mapping[str, Callable[[Desired, Host], list[str]]] = field(default_factory=dict)

    # What can't be observed without this subject, and so is not judged while its role is absent.
    absence_causes: tuple[type[Unobserved], ...] = ()

    # Linux probes that run only while the role, if any, is managed and `probes_when` holds.
    # A probe that no subject names always runs.
    probes: tuple[str, ...] = ()
    probes_when: Condition = always
    # By system: arguments for the survey module. Lists from several subjects are joined.
    survey: Mapping[str, Callable[[Desired], Variables]] = field(default_factory=dict)
    # By probe: reduces its answer to what the checks read, before anything is stored.
    condense: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)

    # By system: the input of the role's tasks as a TypedDict, or None if the role has nothing to do.
    plans: Mapping[str, Callable[[Desired, Host], Mapping[str, Any] | None]] = field(default_factory=dict)
    # The `Request`, if any, that the role has for a Linux host's package manager.
    packages: Callable[[Desired, Host], Any] = lambda desired, host: None
    # On Linux, asked just before the role runs. Its packages and its planned files need no entry.
    undo: Callable[[Desired, Host], Undo] = lambda desired, host: Undo()

    # By system: the variables that describe a host, given those that earlier subjects found.
    snapshot: Mapping[str, Callable[[Desired, Host, Variables], Variables]] = field(default_factory=dict)
    # What a snapshot sets for its survey, so that this subject's probes all run.
    snapshot_asks: Mapping[str, Any] = field(default_factory=dict)
    # Variables that only the checks can tell: a snapshot takes the first value that adds no finding.
    snapshot_trials: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        DECLARED.append(self)
        DECLARED.sort(key=lambda subject: subject.order)

    @property
    def systems(self) -> tuple[str, ...]:
        return tuple(self.plans)

    def needs_probes(self, desired: Desired) -> bool:
        return (not self.role or desired.manages(self.role)) and self.probes_when(desired)


# In their order. It is complete once subjects.registry is imported, and so whenever a check runs.
DECLARED: list[Subject] = []


def roles_on(system: str) -> list[str]:
    return [subject.role for subject in DECLARED if system in subject.systems]


def roles_needing_root(desired: Desired, system: str) -> list[str]:
    return [
        subject.role
        for subject in DECLARED
        if system in subject.systems and desired.manages(subject.role) and subject.needs_root(desired)
    ]
