"""Plan what the debug_firewall role does on Linux."""

from typing import Any, TypedDict

from ....module_utils.marks import MARK
from ...core.desired import Desired
from ...core.host import Host
from ...platform.linux import files
from ...platform.linux.files import FileChanges
from ...platform.linux.kernel import Kernels
from ...platform.linux.transaction import Request, Transaction
from ..repositories import packages_are_due
from . import linux
from .linux_evidence import PacketFilter
from .linux_outcome import needs_change


class Plan(TypedDict):
    """The input of roles/debug_firewall/tasks/linux.yml."""

    add_packages: bool
    files: FileChanges | None
    deletions: str  # commands for nft
    service: str | None  # the unit that loads the rules
    load: list[str]  # the rule files, on a host without systemd
    ufw: list[dict[str, Any]]  # source, port, delete
    firewalld: list[dict[str, Any]]  # source, port, zone, rule, delete
    remove_packages: bool


def request(desired: Desired, host: Host) -> Request | None:
    if host.read(PacketFilter).has_nft:
        return None
    return Request(["nftables"], lambda _: Transaction({"nftables": ""}))


def plan(desired: Desired, host: Host) -> Plan | None:
    found, is_wanted = host.read(PacketFilter), desired.wants("debug_firewall")
    boot_files, systemd = linux.boot_files(desired, host), host.read(Kernels).systemd
    if not needs_change(desired, host):
        return None
    # Loading the files inserts debuglab's rules into the other chains again, so delete the old rules first.
    deletions = [
        f"delete rule {chain.path} handle {handle}" for chain in found.chains for handle in chain.marked
    ]
    if not is_wanted and found.has_own_table:
        deletions.append(f"delete table inet {MARK}")
    packages = packages_are_due(desired, host, "debug_firewall", request)
    return {
        "add_packages": packages and is_wanted,
        "files": files.changes(boot_files, host),
        "deletions": "\n".join(deletions),
        "service": linux.SERVICE.name if is_wanted and systemd else None,
        "load": [linux.BLOCK_FILE, linux.OPEN_FILE] if is_wanted and not systemd else [],
        "ufw": linux.ufw_changes(desired, found),
        "firewalld": linux.firewalld_changes(desired, found),
        "remove_packages": packages and not is_wanted,
    }
