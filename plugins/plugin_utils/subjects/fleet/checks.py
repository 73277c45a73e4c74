"""Findings that need more than one survey: a host against its peers, and against its own past."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...core.check import Check, blocked, declare, ok
from ...core.finding import Finding, Kind

Entry = Mapping[str, Any]  # a host in report.json

_FEWEST_PEERS = 4
_MAJORITY = 0.75
_ODD = "Hosts of one group are meant to be alike, and the odd one is where a job behaves differently."

GPU_GONE = declare(
    "gpu.gone",
    kind=Kind.GPU,
    why="An earlier run saw a GPU that is no longer there.",
    remedy="Power-cycle the host and check the card. If it was taken out on purpose, set verify_gpu_count.",
)


class Trait(NamedTuple):
    check: Check
    # What it must have in common with a peer, and its value; nothing where the host is not compared.
    read: Callable[[Entry], dict[str, str]]


def _unless_pinned(key: str) -> Callable[[Entry], dict[str, str]]:
    """A version that the inventory gives has a check of its own."""
    return lambda entry: {key: entry[key]} if entry[key] and key not in entry["pinned"] else {}


def _of_each_model(key: str, label: str) -> Callable[[Entry], dict[str, str]]:
    def read(entry: Entry) -> dict[str, str]:
        values = defaultdict(set)
        for gpu in () if key in entry["pinned"] else entry["gpus"]:
            if gpu.get(key):
                values[f"{gpu['name']} {label}"].add(gpu[key])
        return {model: " and ".join(sorted(found)) for model, found in values.items()}

    return read


def _gpu_counts(entry: Entry) -> dict[str, str]:
    if "gpus" in entry["pinned"] or entry.get("gone_gpus"):
        return {}
    return {
        f"{model} count": str(count) for model, count in Counter(gpu["name"] for gpu in entry["gpus"]).items()
    }


TRAITS = (
    Trait(
        declare(
            "fleet.driver",
            kind=Kind.PEERS,
            why=_ODD,
            remedy="Give the group, or this host, a nvidia_driver_version.",
        ),
        _unless_pinned("driver"),
    ),
    Trait(
        declare(
            "fleet.toolkit",
            kind=Kind.PEERS,
            why=_ODD,
            remedy="Give the group, or this host, a cuda_toolkit_version.",
        ),
        _unless_pinned("toolkit"),
    ),
    Trait(
        declare(
            "fleet.vbios", kind=Kind.PEERS, why=_ODD, remedy="Ask the server's maker for the same firmware."
        ),
        _of_each_model("vbios", "VBIOS"),
    ),
    Trait(
        declare(
            "fleet.mig", kind=Kind.PEERS, why=_ODD, remedy="Give the group, or this host, a gpu_mode_mig."
        ),
        _of_each_model("mig", "MIG"),
    ),
    Trait(
        declare(
            "fleet.power_limit",
            kind=Kind.PEERS,
            why=_ODD,
            remedy="Give the group, or this host, a gpu_mode_power_limit.",
        ),
        _of_each_model("power_limit", "power limit"),
    ),
    Trait(
        declare(
            "fleet.gpu_count", kind=Kind.PEERS, why=_ODD, remedy="Check the cards, or set verify_gpu_count."
        ),
        _gpu_counts,
    ),
)


def odd_ones_out(hosts: Mapping[str, Entry]) -> Iterator[tuple[str, Finding]]:
    """Each host is compared within the smallest of its groups that has enough peers."""
    surveyed = {name: entry for name, entry in hosts.items() if entry["gpus"] is not None}
    for trait in TRAITS:
        values = {name: trait.read(entry) for name, entry in surveyed.items()}
        tallies: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        for name, entry in surveyed.items():
            for subject, value in values[name].items():
                for group in entry["groups"]:
                    tallies[group, entry["family"], subject][value] += 1
        for name, entry in surveyed.items():
            for subject, value in values[name].items():
                peers = {group: tallies[group, entry["family"], subject] for group in sorted(entry["groups"])}
                if finding := _compare(subject, value, peers):
                    yield name, trait.check.complete(finding)


def _compare(subject: str, value: str, peers: Mapping[str, Counter[str]]) -> Finding | None:
    large_enough = [group for group, tally in peers.items() if tally.total() >= _FEWEST_PEERS]
    if not large_enough:
        return None
    group = min(large_enough, key=lambda group: peers[group].total())
    ((usual, count),), total = peers[group].most_common(1), peers[group].total()
    if count < _MAJORITY * total:
        return None
    expected = f"{subject} {usual}, like {count} of the {total} in {group}"
    return (ok if value == usual else blocked)(expected, f"{subject} {value}")


def gone_gpus(entry: Entry, before: Entry) -> list[dict[str, Any]]:
    """A GPU stays gone until it, or another in its place, is seen, or the inventory gives the count."""
    known = [*before["gpus"], *before.get("gone_gpus", ())]
    if "gpus" in entry["pinned"] or len(entry["gpus"]) >= len(known):
        return []
    return [
        gpu
        for gpu in known
        if not any(
            gpu["bus_id"] == now["bus_id"] or (gpu["uuid"] and gpu["uuid"] == now["uuid"])
            for now in entry["gpus"]
        )
    ]
