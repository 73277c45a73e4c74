"""The roles that a host is spared: the default profile's where it has no GPU, and those of the GPU Operator."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from ...core.desired import Desired
from ...core.host import Host, PciBus, SmiRun, Unobserved
from ...core.subject import DECLARED

# Whoever asks for a toolkit has always had these with it.
_WITH_THE_TOOLKIT = ("visual_studio", "nsight")
# A driver on the host would take the node from the Operator.
_THE_OPERATORS = ("nvidia_driver", "gpu_mode", "gpu_containers")


@dataclass(frozen=True)
class _Operator:
    PROBE: ClassVar[str] = "system"
    has_driver: bool

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(raw.get("has_operators_driver", True))


def _is_the_operators(desired: Desired, host: Host) -> bool:
    """An Operator without a driver may be restarting its own, or waiting for ours. Only the inventory can tell."""
    return host.system.has_gpu_operator and (
        host.read(_Operator).has_driver or "nvidia_driver" not in desired.named
    )


def assumed_roles(given: Mapping[str, Any], roles: Iterable[str]) -> frozenset[str]:
    """The roles that only the default profile would bring in. `given` is what the inventory itself sets."""
    if "debuglab_profile" in given:
        return frozenset()
    longest_first = sorted(roles, key=len, reverse=True)
    named = {next((role for role in longest_first if name.startswith(f"{role}_")), None) for name in given}
    if "cuda_toolkit" in named and given.get("cuda_toolkit_managed") is not False:
        named.update(_WITH_THE_TOOLKIT)
    # A variable in group_vars/all is not enough to bring these in.
    named -= {subject.role for subject in DECLARED if subject.loosens}
    return frozenset(role for role in longest_first if f"{role}_managed" not in given and role not in named)


def _shows_gpu(host: Host) -> bool:
    with suppress(Unobserved):
        if (smi := host.read(SmiRun).smi) and smi.gpus:
            return True
    with suppress(Unobserved):
        return host.system.environment == "jetson" or bool(host.read(PciBus).gpus)
    return False


def for_host(desired: Desired, host: Host) -> Desired:
    """A role that is to be undone stays managed, since 0.1.0 did set such hosts up."""
    roles = [*desired.assumed] if desired.assumed and not _shows_gpu(host) else []
    with suppress(Unobserved):
        roles += _THE_OPERATORS if _is_the_operators(desired, host) else ()
    dropped = {f"{role}_managed": False for role in roles if desired.wants(role)}
    return replace(desired, values={**desired.values, **dropped}) if dropped else desired


def is_left_alone(desired: Desired) -> bool:
    """Whether nothing was asked of the host's tools, so that they are not tried either."""
    return "cuda_toolkit" in desired.assumed and not any(map(desired.manages, ("cuda_toolkit", "nsight")))
