"""The firewall's part of the drift matrix. In a script, $CLIENT and $CLIENT6 are the named client's addresses."""

from dataclasses import dataclass

_SITE = """flush ruleset
table inet site {
    chain input {
        type filter hook input priority 0; policy drop;
        iif "lo" accept
        ct state established,related accept
        meta l4proto ipv6-icmp accept
        iif "eth0" tcp dport { 22, 8080 } accept
    }
}"""
_WANTS = "/etc/systemd/system/multi-user.target.wants"
# How each is set up. BOOT starts it.
FIREWALLS = {
    "none": "true",
    "nftables": f"echo '{_SITE}' >/etc/nftables.conf; ln -s /lib/systemd/system/nftables.service {_WANTS}",
    "ufw": "ufw allow 22/tcp; ufw allow 8080/tcp; sed -i s/ENABLED=no/ENABLED=yes/ /etc/ufw/ufw.conf",
    "firewalld": "touch /etc/firewalld/enabled",
}
# What a boot does to the rules: all are lost, and the enabled services load theirs.
BOOT = f"""
[ ! -e /run/firewalld.pid ] || {{ kill -9 $(cat /run/firewalld.pid); rm /run/firewalld.pid; }}
! command -v nft || nft flush ruleset
[ ! -s /proc/net/ip_tables_names ] || iptables-legacy --flush
[ ! -e {_WANTS}/nftables.service ] || nft -f /etc/nftables.conf
! grep -qs ENABLED=yes /etc/ufw/ufw.conf || /lib/ufw/ufw-init start
if [ -e /etc/firewalld/enabled ]; then
    [ -e /run/dbus ] || {{ mkdir /run/dbus; dbus-daemon --system --fork; }}
    firewalld; until firewall-cmd --state; do sleep .2; done
fi
cat {_WANTS}/debuglab-firewall.service | sed -n 's/^ExecStart=-*//p' | sh || true
"""

_OUR_FILES = "rm -r /etc/debuglab /etc/systemd/system/debuglab-* /etc/systemd/system/*/debuglab-*"
_OUR_RULES = """for handle in $(nft -a list chain inet site input | awk '/debuglab/ {print $NF}'); do
    nft delete rule inet site input handle $handle
done"""
_NOT_OURS = f"nft delete table inet debuglab; {_OUR_FILES}"
_BY_HAND = """nft add rule inet site input ip saddr $CLIENT tcp dport 2000-3000 accept
nft 'add set inet site desks { type ipv6_addr; }'; nft add element inet site desks { $CLIENT6 }
nft add rule inet site input ip6 saddr @desks tcp dport 2345 accept"""
_SAVE = "(echo flush ruleset; nft list table inet site) >/etc/nftables.conf"
_EARLY = "nft 'table inet guard { chain early { type filter hook prerouting priority -200; }; }'"
_UFW_DELETE = "for c in $CLIENT $CLIENT6; do ufw delete allow proto tcp from $c to any port 2345; done"
# As Docker does it. Another test host stands for the container.
_PUBLISH = """iptables -t nat -N DOCKER; iptables -t nat -A PREROUTING -m addrtype --dst-type LOCAL -j DOCKER
iptables -t nat -A DOCKER ! -i docker0 -p tcp --dport 2345 -j DNAT --to-destination $CONTAINER:2345
iptables -t nat -A POSTROUTING -d $CONTAINER -j MASQUERADE"""
_AS_RELEASED = """sed -i '/chain prerouting/,/^\t}/d' /etc/debuglab/firewall-shut.nft
nft -f /etc/debuglab/firewall-shut.nft"""


@dataclass(frozen=True)
class Row:
    firewall: str
    """The row's host is a copy of the one that was provisioned with this firewall."""
    script: str
    finding: str = ""
    """Check and status. With none, the host works."""


SHUT, RULES = "firewall.shut drift", "firewall.rules drift"
OVERRULED, DOUBTED = "firewall.rules blocked", "firewall.rules unknown"
ROWS = {
    # Ours is removed.
    "table-deleted": Row("none", "nft delete table inet debuglab", SHUT),
    "service-disabled": Row("none", f"rm {_WANTS}/debuglab-*", SHUT),
    "opening-deleted": Row("nftables", _OUR_RULES, RULES),
    "opening-not-kept": Row("nftables", ": >/etc/debuglab/firewall-open.nft", RULES),
    "ufw-opening-deleted": Row("ufw", _UFW_DELETE, RULES),
    "firewalld-opening-not-kept": Row(
        "firewalld", "firewall-cmd --permanent --load-zone-defaults public", RULES
    ),
    # Ours is overridden.
    "table-dormant": Row("none", "nft 'add table inet debuglab { flags dormant; }'", SHUT),
    "table-edited": Row(
        "none",
        "for chain in prerouting input; do nft insert rule inet debuglab $chain iifname eth0 accept; done",
        SHUT,
    ),
    "earlier-deny": Row("nftables", "nft insert rule inet site input ip saddr $CLIENT drop", OVERRULED),
    "range-dropped": Row(
        "none", f"{_EARLY}; nft add rule inet guard early tcp dport 2000-3000 drop", OVERRULED
    ),
    "denied-at-boot": Row(
        "nftables",
        "echo 'table ip ban { chain in { type filter hook input priority 5; tcp dport > 1024 drop; }; }' "
        ">>/etc/nftables.conf",
        OVERRULED,
    ),
    "reply-dropped": Row("none", "iptables -A OUTPUT -p tcp --sport 2345 -j DROP", OVERRULED),
    "legacy-iptables": Row(
        "none", "iptables-legacy -A INPUT -p tcp -m multiport --dports 1,2345 -j REJECT", OVERRULED
    ),
    "ufw-denies-first": Row(
        "ufw", "ufw insert 1 deny from $CLIENT to any port 2000:3000 proto tcp", OVERRULED
    ),
    "firewalld-drop-zone": Row("firewalld", "firewall-cmd --zone drop --add-source $CLIENT", RULES),
    "dropped-after-a-jump": Row(
        "none",
        "nft 'table inet late { chain rest { tcp dport 22 accept; ct state new meta l4proto tcp drop; }; "
        "chain input { type filter hook input priority 0; jump rest; }; }'",
        RULES,
    ),
    "published-past-the-old-table": Row("none", f"{_AS_RELEASED}; {_PUBLISH}", SHUT),
    "dropped-by-chance": Row(
        "none", f"{_EARLY}; nft add rule inet guard early tcp dport 2345 numgen random mod 2 0 drop", DOUBTED
    ),
    # The same effect comes another way.
    "published-behind-the-table": Row("none", _PUBLISH),
    "nftables-by-hand": Row("nftables", f"{_NOT_OURS}\n{_OUR_RULES}\n{_BY_HAND}\n{_SAVE}"),
    "nftables-by-hand-unsaved": Row("nftables", f"{_NOT_OURS}\n{_OUR_RULES}\n{_BY_HAND}", RULES),
    "ufw-by-hand": Row(
        "ufw", f"{_NOT_OURS}; {_UFW_DELETE}; ufw allow from $CLIENT; ufw allow from $CLIENT6 to any port 2345"
    ),
    "firewalld-by-hand": Row(
        "firewalld",
        f"{_NOT_OURS}; rm /etc/firewalld/zones/public.xml*\n"
        "echo \"<zone target='ACCEPT'><source address='$CLIENT'/><source address='$CLIENT6'/></zone>\" "
        ">/etc/firewalld/zones/desks.xml; firewall-cmd --reload",
    ),
}
