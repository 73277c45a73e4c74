"""Build the commands that restore a Linux firewall to its state before the role ran."""

from collections.abc import Iterator

from ....module_utils.marks import MARK
from ...core.desired import Desired
from ...core.host import Host
from ...core.undo import Command, Undo
from . import linux
from .linux_evidence import Opening, PacketFilter

# A rule gets its handle only when it is loaded, so this script looks up the handles of debuglab's rules.
_REMOVE_OUR_RULES = f"""nft --handle list ruleset | awk '
$1 == "table" {{ table = $2 " " $3 }}
$1 == "chain" {{ chain = $2 }}
/ comment "{MARK}" # handle / {{ print "delete rule", table, chain, "handle", $NF }}
END {{ print "table inet {MARK}"; print "delete table inet {MARK}" }}' | nft --file -"""


def _nftables_commands(found: PacketFilter) -> Iterator[Command]:
    if found.has_own_table:
        # Undo commands run in reverse order.
        yield Command(("nft", "--file", linux.OPEN_FILE), may_fail=True)
        yield Command(("nft", "--file", linux.BLOCK_FILE))
    else:
        yield Command(("systemctl", "stop", linux.SERVICE.name), first=True, may_fail=True)
    yield Command(("sh", "-c", _REMOVE_OUR_RULES), first=True, may_fail=not found.has_nft)


def _ufw_commands(desired: Desired, found: PacketFilter) -> Iterator[Command]:
    for change in linux.ufw_changes(desired, found):
        rule = ("allow", "proto", "tcp", "from", change["source"], "to", "any", "port", str(change["port"]))
        yield Command(("ufw", *rule, "comment", MARK) if change["delete"] else ("ufw", "delete", *rule))


def _firewalld_commands(desired: Desired, found: PacketFilter) -> Iterator[Command]:
    for change in linux.firewalld_changes(desired, found):
        opening = Opening(change["source"], change["port"], change["zone"])
        for options, had in (((), found.running), (("--permanent",), found.saved)):
            action = f"--{'add' if opening in had else 'remove'}-rich-rule={change['rule']}"
            yield Command(("firewall-cmd", *options, f"--zone={change['zone']}", action))


def undo(desired: Desired, host: Host) -> Undo:
    found = host.read(PacketFilter)
    return Undo(
        commands=(
            *_nftables_commands(found),
            *_ufw_commands(desired, found),
            *_firewalld_commands(desired, found),
        )
    )
