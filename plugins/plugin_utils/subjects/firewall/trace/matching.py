"""Decide whether a packet matches one condition of a firewall rule: True, False, or None if that is unknown."""

import ipaddress
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .ruleset import Address

Truth = bool | None
Sets = Mapping[str, list[Any] | None]

SYN, SYN_ACK, ACK = frozenset({"syn"}), frozenset({"syn", "ack"}), frozenset({"ack"})

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OTHER_PROTOCOLS = frozenset(
    ("udp", "udplite", "icmp", "icmpv6", "igmp", "sctp", "dccp", "esp", "ah", "comp", "gre", "arp")
)
_FLAG_BITS = {"fin": 1, "syn": 2, "rst": 4, "psh": 8, "ack": 16, "urg": 32, "ecn": 64, "cwr": 128}


class _Unknown(Exception):
    pass


class _Absent(Exception):
    """Raised if a firewall rule tests a header field that the packet does not have.

    A condition on a missing field is false, whatever its comparison operator is.
    """


class Peer:
    """The address of the remote machine.

    `last` is the end of the range of addresses, starting at `address`, that all matched the same firewall conditions
    so far. Each call of `is_in` can make the range smaller.
    """

    def __init__(self, address: Address, last: int) -> None:
        self.address, self.last = address, last

    def is_in(self, low: int, high: int) -> bool:
        number = int(self.address)
        if number <= high:
            self.last = min(self.last, high if number >= low else low - 1)
        return low <= number <= high


@dataclass(frozen=True)
class Packet:
    """One of the three packets of a TCP handshake."""

    peer: Peer
    peer_port: int | None  # None if the remote machine may use any source port
    port: int
    original_port: int
    # the interface that leads to the remote machine; empty if it is unknown, but is not loopback
    interface: str
    addresses: tuple[Address, ...]  # the possible destination addresses; empty if they are unknown
    flags: frozenset[str] = SYN
    is_translated: bool = False
    onward_interface: str | None = None  # the outgoing interface of a forwarded packet
    may_be_marked: bool = False

    @property
    def is_reply(self) -> bool:
        return self.flags == SYN_ACK


class _Flags(frozenset[str]):
    pass


@dataclass(frozen=True)
class _Interface:
    name: str


@dataclass(frozen=True)
class _LocalAddresses:
    addresses: tuple[Address, ...]


def any_of(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    return True if True in found else None if None in found else False


def all_of(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    return False if False in found else None if None in found else True


def matches(match: Mapping[str, Any], packet: Packet, sets: Sets) -> Truth:
    try:
        value, right, op = _value(match["left"], packet), match["right"], match["op"]
        if op in _ORDERINGS and isinstance(value, int):
            return bool(_ORDERINGS[op](value, right))
        if op not in ("==", "!=", "in"):
            return None
        if isinstance(value, _Flags):
            truth: Truth = _has_flags(value, right, is_exact=op != "in" and "ct" not in match["left"])
        else:
            truth = _is_among(value, right, sets)
    except _Absent:
        return False
    except (_Unknown, KeyError, TypeError, ValueError):
        return None
    return truth if truth is None or op != "!=" else not truth


def elements(right: Any, sets: Sets) -> list[Any] | None:
    if isinstance(right, str) and right.startswith("@"):
        return sets.get(right)
    right = right["set"] if isinstance(right, dict) and "set" in right else right
    return right if isinstance(right, list) else [right]


def _value(left: Any, packet: Packet) -> Any:
    ((kind, detail),) = dict(left).items()
    if kind == "payload":
        return _payload(detail["protocol"], detail["field"], packet)
    if kind == "meta":
        return _meta(detail["key"], packet)
    if kind == "ct" and detail["key"] in ("state", "status"):
        state = {"new"} if packet.flags == SYN else {"established", "seen-reply"}
        return _Flags(state | ({"dnat"} if packet.is_translated else set()))
    if kind == "ct" and (detail["key"], detail.get("dir")) == ("proto-dst", "original"):
        return packet.original_port
    if kind == "fib" and detail["result"] == "type":
        is_own = ("daddr" in detail["flags"]) != packet.is_reply and packet.onward_interface is None
        return "local" if is_own else "unicast"
    if kind == "fib" and "saddr" in detail["flags"]:  # assume that the reverse path check passes
        return True
    if kind == "concat":
        return [_value(part, packet) for part in detail]
    if kind == "&":
        value = _value(detail[0], packet)
        return _Flags(value & _flags(detail[1])) if isinstance(value, _Flags) else value & detail[1]
    raise _Absent if kind == "exthdr" else _Unknown


def _payload(protocol: str, field: str, packet: Packet) -> Any:
    if protocol in (*_OTHER_PROTOCOLS, "ip6" if packet.peer.address.version == 4 else "ip"):
        raise _Absent
    if protocol in ("ip", "ip6") and field in ("saddr", "daddr"):
        return packet.peer if (field == "saddr") != packet.is_reply else _LocalAddresses(packet.addresses)
    if field in ("protocol", "nexthdr"):
        return "tcp"
    if (protocol, field) == ("tcp", "flags"):
        return _Flags(packet.flags)
    if field == "frag-off":
        return 0
    if field in ("sport", "dport"):
        port = packet.port if (field == "dport") != packet.is_reply else packet.peer_port
        if port is not None:
            return port
    raise _Unknown


def _meta(key: str, packet: Packet) -> Any:
    if key in ("iif", "iifname") and not packet.is_reply:
        return _Interface(packet.interface)
    if key in ("oif", "oifname"):
        return _Interface(packet.interface if packet.is_reply else packet.onward_interface or "")
    if key == "mark" and not packet.may_be_marked:
        return 0
    version = packet.peer.address.version
    return {
        "l4proto": "tcp",
        "nfproto": f"ipv{version}",
        "protocol": "ip" if version == 4 else "ip6",
        "pkttype": "host",
    }[key]


def _flags(right: Any) -> frozenset[str]:
    if isinstance(right, int):
        return frozenset(name for name, bit in _FLAG_BITS.items() if right & bit)
    if isinstance(right, str):
        return frozenset([right])
    return frozenset().union(*map(_flags, right["|"] if isinstance(right, dict) else right))


def _has_flags(value: _Flags, right: Any, is_exact: bool) -> bool:
    options = right["set"] if isinstance(right, dict) and "set" in right else [right]
    return any(value == _flags(option) if is_exact else value & _flags(option) for option in options)


def _is_among(value: Any, right: Any, sets: Sets) -> Truth:
    listed = elements(right, sets)
    if listed is None:
        return None
    if isinstance(value, _LocalAddresses) and len(value.addresses) > 1:
        truths = {_is_among(_LocalAddresses((address,)), right, sets) for address in value.addresses}
        return truths.pop() if len(truths) == 1 else None
    return any_of(_is(value, element) for element in listed)


def _is(value: Any, element: Any) -> Truth:
    if isinstance(element, dict) and "elem" in element:
        element = element["elem"]["val"]
    if isinstance(value, list):
        return all_of(map(_is, value, element["concat"]))
    if isinstance(value, Peer):
        return value.is_in(*map(int, _address_bounds(element)))
    if isinstance(value, _LocalAddresses):
        low, high = _address_bounds(element)
        if truths := {int(low) <= int(address) <= int(high) for address in value.addresses}:
            return truths.pop() if len(truths) == 1 else None
        return False if all(end.is_loopback or end.is_multicast for end in (low, high)) else None
    if isinstance(value, _Interface):
        if not value.name:
            return False if element == "lo" else None
        return bool(value.name.startswith(element[:-1]) if element.endswith("*") else value.name == element)
    if isinstance(value, _Flags):
        return bool(value & _flags(element))
    if isinstance(element, dict):
        return bool(element["range"][0] <= value <= element["range"][1])
    if value == "tcp":
        return element in ("tcp", 6, "6")
    return bool(value == element) if type(value) is type(element) else None


def _address_bounds(element: Any) -> tuple[Address, Address]:
    if isinstance(element, dict) and "range" in element:
        return _span(element["range"][0])[0], _span(element["range"][1])[0]
    return _span(element if isinstance(element, str) else "{addr}/{len}".format(**element["prefix"]))


@lru_cache(maxsize=4096)
def _span(text: str) -> tuple[Address, Address]:
    network = ipaddress.ip_network(text, strict=False)
    return network[0], network[-1]
