"""Report hosts that differ from the other hosts of their group, and GPUs that disappeared since an earlier run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...core.check import Check, blocked, declare, ok
from ...core.finding import Finding, Kind

Entry = Mapping[str, Any]  # one host's entry in report.json

_MIN_PEERS = 4
_MAJORITY = 0.75
_WHY_HOSTS_SHOULD_MATCH = (
    "The hosts of one inventory group should be alike. A job can behave differently on a host that "
    "differs from the others."
)

GPU_GONE = declare(
    "gpu.gone",
    kind=Kind.GPU,
    why="An earlier run of debuglab saw a GPU that the host no longer has.",
    remedy="Power-cycle the host and check the card. If the card was removed on purpose, set verify_gpu_count.",
)


class Trait(NamedTuple):
    check: Check
    # Returns the values to compare with other hosts, by label. The result is empty if the host is not compared.
    read: Callable[[Entry], dict[str, str]]


def _unless_pinned(key: str) -> Callable[[Entry], dict[str, str]]:
    """Return a function that reads the version `key` from a host's report entry, unless the inventory sets it.

    A version that the inventory sets has its own check, so it is not compared with other hosts.
    """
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
            why=_WHY_HOSTS_SHOULD_MATCH,
            remedy="Set nvidia_driver_version for the inventory group, or for this host.",
        ),
        _unless_pinned("driver"),
    ),
    Trait(
        declare(
            "fleet.toolkit",
            kind=Kind.PEERS,
            why=_WHY_HOSTS_SHOULD_MATCH,
            remedy="Set cuda_toolkit_version for the inventory group, or for this host.",
        ),
        _unless_pinned("toolkit"),
    ),
    Trait(
        declare(
            "fleet.vbios",
            kind=Kind.PEERS,
            why=_WHY_HOSTS_SHOULD_MATCH,
            remedy="Ask the server's vendor for the GPU firmware (VBIOS) that the other hosts have.",
        ),
        _of_each_model("vbios", "VBIOS"),
    ),
    Trait(
        declare(
            "fleet.mig",
            kind=Kind.PEERS,
            why=_WHY_HOSTS_SHOULD_MATCH,
            remedy="Set gpu_mode_mig for the inventory group, or for this host.",
        ),
        _of_each_model("mig", "MIG"),
    ),
    Trait(
        declare(
            "fleet.power_limit",
            kind=Kind.PEERS,
            why=_WHY_HOSTS_SHOULD_MATCH,
            remedy="Set gpu_mode_power_limit for the inventory group, or for this host.",
        ),
        _of_each_model("power_limit", "power limit"),
    ),
    Trait(
        declare(
            "fleet.gpu_count",
            kind=Kind.PEERS,
            why=_WHY_HOSTS_SHOULD_MATCH,
            remedy="Check the host's GPUs. If the host has the right number of GPUs, set verify_gpu_count to "
            "that number.",
        ),
        _gpu_counts,
    ),
)


def peer_findings(hosts: Mapping[str, Entry]) -> Iterator[tuple[str, Finding]]:
    """Yield (host name, finding) for each comparison of a host with the majority of its inventory group.

    A host is compared within its smallest group that has enough comparable hosts.
    """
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
    large_enough = [group for group, tally in peers.items() if tally.total() >= _MIN_PEERS]
    if not large_enough:
        return None
    group = min(large_enough, key=lambda group: peers[group].total())
    ((usual, count),), total = peers[group].most_common(1), peers[group].total()
    if count < _MAJORITY * total:
        return None
    expected = f"{subject} {usual}, like {count} of the {total} in {group}"
    return (ok if value == usual else blocked)(expected, f"{subject} {value}")


def gone_gpus(entry: Entry, before: Entry) -> list[dict[str, Any]]:
    """Return the GPUs that an earlier run saw and that the host no longer has.

    A GPU counts as missing until it is seen again, another GPU replaces it, or verify_gpu_count is set.
    """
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
