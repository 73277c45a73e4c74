import ipaddress

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.link import merged
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.firewall.linux_evidence import (
    PacketFilter,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge, plan_for
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts import not_ok
from tests.linux_hosts import (
    only,
    problems,
    server,
)


def chain(*rules, policy="drop", family="inet", name="input"):
    """As `nft --json list table` gives it."""
    place = {"family": family, "table": "filter"}
    listed = [{"rule": {**place, "chain": name, "handle": n, "expr": rule}} for n, rule in enumerate(rules)]
    base = {**place, "name": name, "type": "filter", "hook": "input", "prio": 0, "policy": policy}
    return [{"chain": base}, *listed]


def packet_filter(entries=(), iptables=(), **more):
    nothing = {"nft": [], "dormant": [], "iptables": []}
    return {
        "manager": "nftables",
        "has_nft": True,
        "loaded": {**nothing, "nft": list(entries), "iptables": list(iptables)},
        "saved": {**nothing, "files": []},
        "routes": None,
        "ssh_ports": [],
        **more,
    }


def test_a_closed_port_is_opened_to_the_client_alone():
    desired, host = (
        only("debug_firewall", debug_firewall_clients=["192.0.2.7"]),
        server(packet_filter=packet_filter(chain())),
    )
    assert "inet filter input" in problems(desired, host)["firewall.rules"].found
    texts = "".join(file["text"] for file in plan_for("debug_firewall", desired, host)["files"]["texts"])
    assert "insert rule inet filter input ip saddr { 192.0.2.7/32 } tcp dport { 2345 } accept" in texts


@pytest.mark.parametrize("port", [22, 2222, 70000])
def test_the_port_of_ssh_is_never_shut(port):
    host = server(packet_filter=packet_filter(ssh_ports=["2222"]))
    assert judge(only("debug_firewall", debug_firewall_ports=[port]), host, ["debug_firewall"]).refused


def test_rules_that_cannot_be_read_are_unknown_and_those_of_iptables_are_not_ours_to_open():
    desired = only("debug_firewall", debug_firewall_clients=["192.0.2.7"])
    closed = {"family": "ip", "lines": ["*filter", ":INPUT DROP [0:0]"]}
    found = ({"error": "only root"}, packet_filter(iptables=[closed]))
    statuses = [not_ok(desired, server(packet_filter=each))["firewall.rules"].status for each in found]
    assert statuses == ["unknown", "blocked"]


def test_somebody_elses_ufw_rule_is_neither_doubled_nor_removed():
    found = packet_filter(manager="ufw", ufw=["allow tcp 2345 0.0.0.0/0 any 192.0.2.7 in"])
    for clients in (["192.0.2.7"], []):
        assert (
            plan_for(
                "debug_firewall",
                only("debug_firewall", debug_firewall_clients=clients),
                server(packet_filter=found),
            )["ufw"]
            == []
        )


@given(st.tuples(st.ip_addresses(v=4), st.ip_addresses(v=4)).map(sorted))
def test_a_range_that_nftables_made_of_neighbours_is_read_back_whole(ends):
    match = {
        "op": "==",
        "left": {"payload": {"protocol": "ip", "field": "saddr"}},
        "right": {"set": [{"range": list(map(str, ends))}]},
    }
    rule = PacketFilter.parse(packet_filter(chain([{"match": match}, {"accept": None}]))).chains[0].rules[0]
    assert rule.sources == merged(ipaddress.summarize_address_range(*ends))
    assert sum(network.num_addresses for network in rule.sources) == int(ends[1]) - int(ends[0]) + 1


@pytest.mark.parametrize(("rules", "statuses"), [(packet_filter(), []), (None, ["unknown"])])
def test_a_server_in_a_container_is_not_the_hosts_unless_it_may_be_published(rules, statuses):
    host = server(listeners={"ports": {}, "in_containers": {"3456": "root"}, "filter": rules})
    findings = not_ok(only("debug_firewall"), host)
    assert [finding.status for id, finding in findings.items() if id == "firewall.exposed"] == statuses
