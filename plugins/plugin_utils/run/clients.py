"""Convert the entries of debug_firewall_clients to IP addresses and networks."""

import difflib
import ipaddress
import re
import socket
from collections.abc import Callable, Iterable, Mapping, Sequence

from ..core.errors import UserError

Groups = Mapping[str, Sequence[str]]


def client_networks(entries: Iterable[str], groups: Groups, address_of: Callable[[str], str]) -> list[str]:
    """Return the sorted addresses and networks for `entries`, in standard notation and without duplicates."""
    addresses = []
    for entry in entries:
        if entry in groups or entry in groups["all"]:
            addresses += [
                found for name in groups.get(entry, [entry]) for found in _resolve(name, address_of(name))
            ]
        else:
            addresses.append(_network(entry, groups))
    return sorted(set(addresses))


def _network(entry: str, groups: Groups) -> str:
    try:
        network = ipaddress.ip_network(entry)
    except ValueError as error:
        # YAML reads an unquoted IPv6 address that has only decimal digits as a base-60 number.
        if re.fullmatch(r"[0-9]+", entry):
            reason = "put an IPv6 address in quotes"
        elif re.fullmatch(r"[0-9a-f]*[:.][0-9a-f:./]+", entry, re.IGNORECASE):
            reason = str(error)
        else:
            near = difflib.get_close_matches(entry, [*groups, *groups["all"]], 1)
            reason = f"did you mean {near[0]}?" if near else "nor is it in the inventory"
        raise UserError(f"debug_firewall_clients: {entry!r} is no address or network: {reason}") from None
    if "%" in entry or network.prefixlen == 0:
        raise UserError(
            f"debug_firewall_clients: {entry} does not name particular clients, and a debugger asks for no password."
        )
    return str(network.network_address if network.num_addresses == 1 else network)


def _resolve(name: str, address: str) -> list[str]:
    try:
        found = socket.getaddrinfo(address, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UserError(
            f"debug_firewall_clients: {address} has no address. Give {name} one in ansible_host."
        ) from None
    return [str(ipaddress.ip_address(str(row[4][0]).partition("%")[0])) for row in found]
