"""Follow every path that a connection may take through the firewall's chains, for each range of addresses."""

import ipaddress
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....core.link import Network
from .iptables import PRIORITIES
from .matching import ACK, SYN, SYN_ACK, Packet, Peer, Truth, all_of, elements, matches
from .ruleset import Address, BaseChain, Routes, Table, TableRule

_NON_TERMINATING = frozenset(
    ("counter", "log", "notrack", "flow", "ct helper", "ct timeout", "masquerade", "snat")
)
_LIMITS = frozenset(("limit", "ct count", "quota", "meter", "set"))
_ADDRESS_OR_PORT_FIELD = re.compile(r'"(saddr|dport|proto-dst)"')
_MAX_RANGES = 2000
_MAX_JUMPS = 16  # the kernel's own limit


@dataclass(frozen=True)
class TraceResult:
    verdict: str  # accept, drop or unknown; during the trace also return or translate
    by: str = ""  # the rule or the policy that decided
    table: Table | None = None
    chain: BaseChain | None = None  # the base chain in which the path to that rule began
    # True if a rule on the path names an address or port; False for a default that applies to all packets
    matches_address_or_port: bool = False
    is_uncertain: bool = False  # the result depends on a condition that can't be evaluated
    to: tuple[str | None, int | None] = (None, None)


@dataclass(frozen=True)
class Reach:
    """The possible firewall results for connections from the addresses `first` to `last`."""

    first: Address
    last: Address
    results: tuple[TraceResult, ...]

    @property
    def is_allowed(self) -> Truth:
        verdicts = {result.verdict for result in self.results}
        return True if verdicts == {"accept"} else False if verdicts == {"drop"} else None

    @property
    def deciding_result(self) -> TraceResult:
        """Return the result that best explains the outcome. Unknown and uncertain results come first."""
        return max(
            self.results, key=lambda result: (result.verdict == "unknown", result.is_uncertain, result.by)
        )


def reach(
    tables: Sequence[Table], routes: Routes, peers: Network, port: int, peer_port: int | None
) -> Iterator[Reach]:
    """Split the network `peers` into address ranges, and yield the firewall's results for each range in order.

    If `peer_port` is None, the source port is unknown and only the first packet of the handshake is traced.
    """
    address, last = peers[0], peers[-1]
    for __ in range(_MAX_RANGES):
        peer = Peer(address, int(last))
        interface = _interface_to(peer, routes)
        own = [row for row in routes.own if row[0].version == peers.version]
        destinations = tuple(
            a for a, device in own if device == interface or peer_port is None or not interface
        )
        results = _trace_connection(
            tables, routes, Packet(peer, peer_port, port, port, interface, destinations)
        )
        yield Reach(address, type(address)(peer.last), tuple(dict.fromkeys(results)))
        if peer.last == int(last):
            return
        address = type(address)(peer.last + 1)
    yield Reach(
        address, last, (TraceResult("unknown", f"rules for more than {_MAX_RANGES} ranges of addresses"),)
    )


def _interface_to(peer: Peer, routes: Routes) -> str:
    ways = [
        (to.prefixlen, device)
        for to, device in routes.ways
        if to.version == peer.address.version and peer.is_in(int(to[0]), int(to[-1]))
    ]
    nearest = {device for length, device in ways if length == max(ways)[0]}
    return nearest.pop() if len(nearest) == 1 else ""


def _trace_connection(tables: Sequence[Table], routes: Routes, packet: Packet) -> list[TraceResult]:
    families = ("inet", "netdev", "ip" if packet.peer.address.version == 4 else "ip6")
    bases = [(table, base) for table in tables if table.family in families for base in table.bases]
    # The kernel runs all NAT chains at one fixed priority. A NAT chain's own priority only orders the NAT chains.
    bases.sort(key=lambda pair: (PRIORITIES["nat"] if pair[1].is_nat else pair[1].priority, pair[1].priority))

    def at(*hooks: str) -> list[tuple[Table, BaseChain]]:
        return [pair for hook in hooks for pair in bases if pair[1].hook == hook]

    def follow(
        ahead: list[tuple[Table, BaseChain]], stage: str, packet: Packet, accepted: TraceResult
    ) -> Iterator[TraceResult]:
        for index, (table, base) in enumerate(ahead):
            if base.is_nat and (packet.is_translated or stage != "before" or packet.flags != SYN):
                continue
            walk = _Walk(table, base, packet)
            results = walk.base()
            packet = walk.packet
            yield from (result for result in results if result.verdict in ("drop", "unknown"))
            for result in (result for result in results if result.verdict == "translate"):
                published = replace(result, verdict="accept")
                yield from follow(ahead[index + 1 :], stage, _translated(packet, result, routes), published)
            accepts = [result for result in results if result.verdict == "accept"]
            if not accepts:
                return
            if packet.flags == SYN and accepted.to == (None, None):
                accepted = max(
                    [accepted, *accepts],
                    key=lambda result: (result.is_uncertain, result.matches_address_or_port),
                )
        if stage == "before":
            hook = "input" if packet.onward_interface is None else "forward"
            yield from follow(at(hook), hook, packet, accepted)
        elif stage == "input" and packet.flags == SYN and packet.peer_port is not None:
            yield from follow(at("output"), "reply", replace(packet, flags=SYN_ACK), accepted)
        elif stage == "reply":
            yield from follow(at("ingress", "prerouting"), "before", replace(packet, flags=ACK), accepted)
        else:
            yield accepted

    return list(follow(at("ingress", "prerouting"), "before", packet, TraceResult("accept")))


def _translated(packet: Packet, result: TraceResult, routes: Routes) -> Packet:
    text, port = result.to
    packet = replace(packet, is_translated=True, port=port or packet.port)
    if text is None:
        return packet
    address = ipaddress.ip_address(text)
    is_own = address.is_loopback or any(address == own for own, __ in routes.own)
    onward = None if is_own else _interface_to(Peer(address, int(address)), routes)
    return replace(packet, addresses=(address,), onward_interface=onward)


class _Walk:
    """Trace a packet through one base chain and the chains that it jumps to."""

    def __init__(self, table: Table, base: BaseChain, packet: Packet) -> None:
        self._table, self._base, self.packet = table, base, packet
        self._walked: dict[str, list[TraceResult]] = {}

    def base(self) -> list[TraceResult]:
        base, interface = self._base, self.packet.interface
        passes = [self._result("accept", "")]
        if base.devices and interface and interface not in base.devices:
            return passes
        policy = self._result(base.policy, f"the policy of {self._table.path(base.name)}")
        results = [policy if result.verdict == "return" else result for result in self._chain(base.name, 0)]
        return results + passes if base.devices and not interface else results

    def _result(self, verdict: str, by: str, **more: Any) -> TraceResult:
        return TraceResult(verdict, by, self._table, self._base, **more)

    def _chain(self, name: str, depth: int) -> list[TraceResult]:
        if name not in self._walked:
            results: list[TraceResult] = []
            for rule in self._table.chains[name]:
                outcomes = self._rule(rule, rule.expressions, depth)
                results += filter(None, outcomes)
                if None not in outcomes:
                    break
            else:
                results.append(self._result("return", ""))
            self._walked[name] = list(dict.fromkeys(results))
        return self._walked[name]

    def _rule(
        self, rule: TableRule, expressions: list[dict[str, Any]], depth: int
    ) -> list[TraceResult | None]:
        """Return the possible results of one rule. None means that the packet continues to the next rule."""
        truth: Truth = True
        for index, expression in enumerate(expressions):
            ((kind, detail),) = expression.items()
            if kind == "match":
                truth = all_of((truth, matches(detail, self.packet, self._table.sets)))
            elif kind in _LIMITS:  # assume that a single connection is below every rate limit and quota
                truth = all_of((truth, '"inv": true' not in json.dumps(detail)))
            elif kind == "mangle":
                self.packet = replace(self.packet, may_be_marked=True)
            elif kind not in _NON_TERMINATING:
                outcomes = self._statement(rule, kind, detail, depth)
                matches_address_or_port = bool(
                    _ADDRESS_OR_PORT_FIELD.search(json.dumps(expressions[: index + 1]))
                )
                is_uncertain = truth is None
                return [
                    result
                    and replace(
                        result,
                        matches_address_or_port=result.matches_address_or_port or matches_address_or_port,
                        is_uncertain=result.is_uncertain or is_uncertain,
                    )
                    for result in outcomes
                ] + [None] * is_uncertain
            if truth is False:
                break
        return [None]

    def _statement(self, rule: TableRule, kind: str, detail: Any, depth: int) -> list[TraceResult | None]:
        if kind in ("accept", "drop", "reject", "return"):
            return [self._result("drop" if kind == "reject" else kind, rule.name)]
        if kind == "continue":
            return [None]
        if kind in ("jump", "goto") and detail["target"] in self._table.chains and depth < _MAX_JUMPS:
            results = self._chain(detail["target"], depth + 1)
            return [None if result.verdict == "return" and kind == "jump" else result for result in results]
        if kind in ("dnat", "redirect") and (to := _destination(detail or {})):
            return [self._result("translate", rule.name, to=to)]
        if kind == "vmap" and (pairs := elements(detail["data"], self._table.sets)) is not None:
            outcomes: list[TraceResult | None] = []
            for key, verdict in pairs:
                match = {"op": "==", "left": detail["key"], "right": {"set": [key]}}
                if (truth := matches(match, self.packet, self._table.sets)) is not False:
                    outcomes += self._rule(rule, [{"match": match}, verdict], depth)
                    if truth:
                        return outcomes
            return [*outcomes, None]
        return [self._result("unknown", rule.name)]


def _destination(detail: dict[str, Any]) -> tuple[str | None, int | None] | None:
    """Return the target address and port of a NAT statement, or None if a map or a range chooses the target."""
    address, port = detail.get("addr"), detail.get("port")
    return (address, port) if isinstance(address, str | None) and isinstance(port, int | None) else None
