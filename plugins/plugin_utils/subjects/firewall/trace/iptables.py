"""Convert a line of iptables-save to nftables expressions. An unsupported option becomes an unknown condition."""

import re
from collections.abc import Callable
from typing import Any

Expression = dict[str, Any]

# From linux/netfilter_ipv4.h.
PRIORITIES = {"raw": -300, "mangle": -150, "nat": -100, "filter": 0, "security": 50}
_NEVER: Expression = {"match": {"op": "==", "left": {"meta": {"key": "l4proto"}}, "right": "none"}}
_UNKNOWN: Expression = {"match": {"op": "==", "left": {"unknown": None}, "right": None}}
# Loading one of these modules with -m adds no condition. Only the module's options do.
_PLAIN_MODULES = frozenset(
    (
        "tcp",
        "udp",
        "icmp",
        "icmp6",
        "multiport",
        "conntrack",
        "state",
        "addrtype",
        "iprange",
        "mark",
        "pkttype",
    )
)
# The first packet of a connection normally passes the conditions of these modules.
_PASSED_MODULES = frozenset(("comment", "limit", "hashlimit", "connlimit", "recent"))
# These options match only a flood of packets or an unusual packet, never a normal connection.
_FLOOD_OPTIONS = frozenset(("--hitcount", "--hashlimit-above", "--connlimit-above", "--rt-type", "-f"))
_NON_TERMINATING = frozenset(
    ("LOG", "NFLOG", "TRACE", "AUDIT", "TCPMSS", "CHECKSUM", "CT", "NOTRACK", "MASQUERADE", "SNAT")
)
_VERDICTS = {"ACCEPT": "accept", "DROP": "drop", "REJECT": "reject", "RETURN": "return"}


def _words(text: str) -> Expression:
    return {"set": text.lower().split(",")}


def _ports(text: str) -> Expression:
    ends = [part.partition(":") for part in text.split(",")]
    return {
        "set": [
            {"range": [int(low or 0), int(high or 0xFFFF)]} if cut else int(low) for low, cut, high in ends
        ]
    }


def _address(text: str) -> Any:
    if "-" in text:
        return {"range": text.split("-")}
    address, cut, length = text.partition("/")
    return {"prefix": {"addr": address, "len": int(length)}} if cut else address


def _options(family: str) -> dict[str, tuple[Expression, Callable[[str], Any]]]:
    def payload(protocol: str, field: str) -> Expression:
        return {"payload": {"protocol": protocol, "field": field}}

    def interface(name: str) -> str:
        return re.sub(r"\+$", "*", name)

    return {
        **dict.fromkeys(("-s", "--src-range"), (payload(family, "saddr"), _address)),
        **dict.fromkeys(("-d", "--dst-range"), (payload(family, "daddr"), _address)),
        **dict.fromkeys(("--sport", "--sports"), (payload("th", "sport"), _ports)),
        **dict.fromkeys(("--dport", "--dports"), (payload("th", "dport"), _ports)),
        **dict.fromkeys(("--state", "--ctstate"), ({"ct": {"key": "state"}}, _words)),
        "-p": ({"meta": {"key": "l4proto"}}, _words),
        "-i": ({"meta": {"key": "iifname"}}, interface),
        "-o": ({"meta": {"key": "oifname"}}, interface),
        "--ctorigdstport": ({"ct": {"key": "proto-dst", "dir": "original"}}, _ports),
        "--dst-type": ({"fib": {"result": "type", "flags": ["daddr"]}}, _words),
        "--src-type": ({"fib": {"result": "type", "flags": ["saddr"]}}, _words),
        "--pkt-type": ({"meta": {"key": "pkttype"}}, lambda kind: kind.replace("unicast", "host")),
        "--mark": ({"meta": {"key": "mark"}}, lambda mark: int(mark.partition("/")[0], 0)),
    }


_OPTIONS = {family: _options(family) for family in ("ip", "ip6")}


def expressions(family: str, line: str) -> list[Expression]:
    # Replace quoted text (a comment or a log prefix), because it may look like options.
    conditions, *action = re.split(r"(?:^| )-([jg]) ", re.sub(r'"(?:[^"\\]|\\.)*"', "text", line), maxsplit=1)
    found, module = [], ""
    for negation, option, values in re.findall(r"(! )?(-[\w-]+)((?: [^\s!-]\S*)*)", conditions):
        module = values.strip() if option == "-m" else module
        try:
            found += _condition(family, module, option, values.split(), bool(negation))
        except (ValueError, IndexError):
            found.append(_UNKNOWN)
    return [*found, *(_action(*action) if action else ())]


def _condition(family: str, module: str, option: str, values: list[str], negated: bool) -> list[Expression]:
    operator = "!=" if negated else "=="
    if option in _FLOOD_OPTIONS:
        return [] if negated else [_NEVER]
    if option in _OPTIONS[family]:
        left, read = _OPTIONS[family][option]
        return [{"match": {"op": operator, "left": left, "right": read(values[0])}}]
    if option in ("--tcp-flags", "--syn"):
        mask, wanted = (
            text.lower().replace("all", "fin,syn,rst,psh,ack,urg").replace("none", "").split(",")
            for text in values or ("FIN,SYN,RST,ACK", "SYN")
        )
        flags = {"&": [{"payload": {"protocol": "tcp", "field": "flags"}}, mask]}
        return [{"match": {"op": operator, "left": flags, "right": list(filter(None, wanted))}}]
    # the survey can't see this module's list of addresses
    if module == "recent" and option in ("--rcheck", "--update"):
        return [_UNKNOWN]
    return [] if module in _PASSED_MODULES or (option == "-m" and module in _PLAIN_MODULES) else [_UNKNOWN]


def _action(kind: str, words: str) -> list[Expression]:
    target = words.partition(" ")[0]
    if target in _VERDICTS:
        return [{_VERDICTS[target]: None}]
    if target in _NON_TERMINATING:
        return []
    if target in ("MARK", "CONNMARK"):
        return [{"mangle": {"key": {"meta": {"key": "mark"}}}}]
    if target == "DNAT" and (
        to := re.search(r"--to-destination (?:\[(\S+)\]|([\d.]+))(?::(\d+))?(?: |$)", words)
    ):
        return [{"dnat": {"addr": to[1] or to[2], **({"port": int(to[3])} if to[3] else {})}}]
    if target == "REDIRECT" and (to := re.search(r"--to-ports (\d+)(?: |$)", words)):
        return [{"redirect": {"port": int(to[1])}}]
    # Treat any other target as the name of a chain. If no such chain exists, the result is unknown.
    return [{"jump" if kind == "j" else "goto": {"target": target}}]
