"""The trace on rules that the scenarios' real firewalls don't make."""

from ipaddress import ip_network

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.firewall import trace
from hypothesis import given
from hypothesis import strategies as st

EVERYONE = ip_network("192.0.2.0/24")


def ranges(*rules, policy="ACCEPT", peers=EVERYONE):
    lines = ["*filter", f":INPUT {policy} [0:0]", ":loop - [0:0]", "-A loop -j loop"]
    raw = {"family": "ip", "lines": lines + [f"-A INPUT {rule}" for rule in rules]}
    tables = trace.read_tables({"nft": [], "dormant": [], "iptables": [raw]})
    return list(trace.reach(tables, trace.Routes(), peers, 2345, 50000))


@pytest.mark.parametrize(
    ("rule", "is_allowed"),
    [
        ("-m set --match-set banned src -j DROP", None),
        ("-p udp -m set --match-set banned src -j DROP", True),
        ("-p tcp -j NFQUEUE --queue-num 1", None),
        ("-j loop", None),
        ("-i eth1 -j DROP", None),
        ("! -i lo -j DROP", False),
        ("-d 127.0.0.0/8 -j DROP", True),
        ("-m mark --mark 0x8000/0x8000 -j DROP", True),
        ('-m comment --comment "no -j DROP \\" -s 1.2.3.4" -j REJECT', False),
        ("-p tcp -m recent --update --seconds 30 --hitcount 6 -j DROP", True),
        ("-p tcp -m recent --rcheck --name banned -j DROP", None),
    ],
)
def test_what_cannot_be_judged_is_neither_open_nor_shut(rule, is_allowed):
    assert [found.is_allowed for found in ranges(rule)] == [is_allowed]


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(24, 32), st.booleans()), max_size=6))
def test_the_ranges_cover_the_network_and_each_address_meets_its_first_rule(rows):
    rules = [(ip_network((f"192.0.2.{host}", bits), strict=False), admits) for host, bits, admits in rows]
    found = ranges(*(f"-s {net} -j {'ACCEPT' if admits else 'DROP'}" for net, admits in rules), policy="DROP")
    outcomes = [each.is_allowed for each in found for __ in range(int(each.first), int(each.last) + 1)]
    assert outcomes == [next((admits for net, admits in rules if host in net), False) for host in EVERYONE]


OPTIONS = ["!", "-s", "-d", "-p", "-m", "-j", "-g", "--dport", "--tcp-flags", "--mark", "--to-destination"]
WORDS = [*OPTIONS, "DNAT", "tcp", "1.2.3.4", "::1", "1:", "/", ",", '"', "x", "-"]


@given(st.lists(st.sampled_from(WORDS), max_size=8))
def test_a_damaged_line_in_a_saved_file_is_read_without_an_error(words):
    assert ranges(" ".join(words))
