"""The address and SSH settings that Ansible used to reach a host when debuglab last collected the host's state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Network, IPv6Network, collapse_addresses
from typing import Any, ClassVar, Self

from .desired import Desired
from .host import Host, Unobserved

Network = IPv4Network | IPv6Network


def merged(networks: Iterable[Network]) -> tuple[Network, ...]:
    """Return the shortest list of networks that covers exactly the same addresses."""
    listed = list(networks)
    version4 = collapse_addresses(n for n in listed if isinstance(n, IPv4Network))
    version6 = collapse_addresses(n for n in listed if isinstance(n, IPv6Network))
    return (*version4, *version6)


@dataclass(frozen=True)
class Link:
    PROBE: ClassVar[str] = "link"
    address: str
    port: int | None = None  # the SSH port
    user: str | None = None
    key_file: str | None = None  # a path on the controller

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(raw["address"], raw["port"] and int(raw["port"]), raw["user"], raw["key_file"])

    def ssh(self, options: Sequence[str] = ()) -> list[str]:
        """Return the ssh command that logs in to the host.

        `options` override the host's port and user, because ssh uses the first value that it gets for an option.
        """
        own = {"Port": self.port, "User": self.user}
        words = [f"-o{name}={value}" for name, value in own.items() if value]
        key = ["-i", self.key_file] if self.key_file else []
        return ["ssh", "-T", *options, *words, *key, "--", self.address]


def link_to(name: str, desired: Desired, host: Host) -> Link:
    try:
        link = host.read(Link)
    except Unobserved:
        link = Link(name)
    return replace(link, address=desired["debuglab_address"] or link.address)
