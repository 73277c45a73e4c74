"""Real nftables, iptables, ufw and firewalld, tried from a named client and from another.

Every case has a host of its own, so that a few runs serve all.
"""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network
from types import SimpleNamespace

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.firewall import trace

from tests.lab import images
from tests.scenarios.firewall_rows import BOOT, DOUBTED, FIREWALLS, ROWS
from tests.scenarios.linux import provision, run

PORT, OTHER_PORT = 2345, 8080
FIREWALL_ONLY = {
    "debuglab_profile": "local",
    "cuda_toolkit_managed": False,
    "nsight_managed": False,
    "debug_firewall_managed": True,
}
_LISTINGS = {
    "nftables": "nft list ruleset",
    "ufw": "ufw status verbose",
    "firewalld": "firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones",
}
_LISTEN = """python3 -c "
import signal, socket
kept = [socket.create_server(('', port), family=socket.AF_INET6, dualstack_ipv6=True) for port in (2345, 8080)]
signal.pause()"
"""
_CONNECT = """
import json, socket, sys
from concurrent.futures import ThreadPoolExecutor
def connects(target):
    try:
        return not socket.create_connection(tuple(target), 2.5).close()
    except OSError:
        return False
print(json.dumps(list(ThreadPoolExecutor(200).map(connects, json.loads(sys.argv[1])))))
"""


def in_parallel(function, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, items))


def reached(client, servers, port=PORT):
    """For each server: over IPv4, and over IPv6."""
    targets = [(address, port) for server in servers for address in (server.address, server.address6)]
    answers = json.loads(client.run(f"python3 - '{json.dumps(targets)}' <<'END'{_CONNECT}END"))
    return {server.name: answers[2 * index : 2 * index + 2] for index, server in enumerate(servers)}


def quietly(host, script):
    host.run(f"exec >/dev/null\n{script}")


def forward_packets(host):
    """In the test host's own network alone."""
    forwarding = ["sysctl", "-qw", "net.ipv4.ip_forward=1", "net.ipv4.conf.eth0.send_redirects=0"]
    subprocess.run(["nsenter", f"--net=/proc/{host.pid}/ns/net", *forwarding], check=True)


def start(lab, name, image, script="true"):
    host = lab.add(name, image)
    host.spawn(_LISTEN)
    quietly(host, f"{script}\nexec 2>&1\n{BOOT}")
    host.wait_for_port(OTHER_PORT)
    return host


@pytest.fixture(scope="module")
def site(shared_lab):
    """A host for each firewall, provisioned for one client and then for another."""
    lab = shared_lab
    former, client, container = (start(lab, name, None) for name in ("former", "client", "container"))
    images.FIREWALLS.layers(lab)
    servers = in_parallel(lambda kind: start(lab, kind, images.FIREWALLS, FIREWALLS[kind]), FIREWALLS)
    servers.append(start(lab, "bare", None))
    by_name = {server.name: server for server in servers}
    # For this run of firewalld only, so a reload would lose it.
    by_name["firewalld"].run("firewall-cmd --add-port 8080/tcp")
    seen = SimpleNamespace(before=reached(former, servers), rounds=[])
    seen.listed = {kind: by_name[kind].run(command) for kind, command in _LISTINGS.items()}
    for allowed, other in ((former, client), (client, former)):
        clients = [
            allowed.address,
            allowed.address6,
            *["192.0.2.0/25", "192.0.2.128/26"] * (allowed is former),
        ]
        provision(lab, servers, debug_firewall_clients=clients, **FIREWALL_ONLY)
        seen.rounds.append([reached(allowed, servers), reached(other, servers)])
        seen.rounds[-1] += [reached(other, servers, port) for port in (22, OTHER_PORT)]
    copies = {}
    for kind in FIREWALLS:
        changes = lab.folder / f"{kind}-image"
        subprocess.run(["cp", "--archive", by_name[kind].folder / "changes", changes], check=True)
        copies[kind] = [changes, *by_name[kind].layers]
    provision(lab, servers, debug_firewall_state="absent", **FIREWALL_ONLY)
    seen.undone = reached(client, servers)
    return SimpleNamespace(
        seen=seen,
        servers=by_name,
        images=copies,
        client=client,
        stranger=former,
        container=container,
        variables={"debug_firewall_clients": clients, **FIREWALL_ONLY},
    )


@pytest.mark.parametrize("kind", [*FIREWALLS, "bare"])
def test_only_named_clients_reach_the_debugger_and_absent_puts_all_back(site, kind):
    assert site.seen.before[kind] == site.seen.undone[kind] == [kind in ("none", "bare")] * 2
    for allowed, other, ssh, other_port in site.seen.rounds:
        assert allowed[kind] == ssh[kind] == other_port[kind] == [True, True]
        assert other[kind] == [False, False]
    if kind in _LISTINGS:
        assert site.servers[kind].run(_LISTINGS[kind]) == site.seen.listed[kind]
    assert site.servers[kind].succeeds("command -v nft") == (kind != "bare")


@pytest.fixture(scope="module")
def matrix(shared_lab, site, request):
    lab = shared_lab
    chosen = [name for name in ROWS if any(item.name.endswith(f"[{name}]") for item in request.session.items)]
    addresses = (
        f"CLIENT={site.client.address} CLIENT6={site.client.address6} CONTAINER={site.container.address}"
    )

    def upset(name, host_name=None):
        host = start(lab, host_name or name, site.images[ROWS[name].firewall])
        forward_packets(host)
        quietly(host, f"{addresses}\n{ROWS[name].script}")
        return host

    def working(hosts):
        named, other = in_parallel(lambda client: reached(client, hosts), (site.client, site.stranger))
        return {name for name in named if all(named[name]) and not any(other[name])}

    def boot(hosts):
        in_parallel(lambda host: quietly(host, f"exec 2>&1\n{BOOT}"), hosts)

    def state(host):
        files = {path: row for path, row in host.listing().items() if path.startswith("/etc")}
        return host.run("nft --stateless list ruleset 2>/dev/null"), files

    hosts = in_parallel(upset, chosen)
    before = {host.name: state(host) for host in hosts}
    works_now = working(hosts)
    found = run(lab, "audit", hosts, fails=None, **site.variables)
    left = run(lab, "provision", hosts, fails=None, **site.variables)
    untouched = {host.name for host in hosts if state(host) == before[host.name]}
    repaired = working(hosts)
    boot(hosts)
    repaired &= working(hosts)
    # Where provision changed a host that worked, a twin shows what a boot would have done to it.
    twins = in_parallel(lambda name: upset(name, f"{name}.twin"), works_now - untouched)
    boot(twins)
    works = (works_now & untouched & repaired) | {name.removesuffix(".twin") for name in working(twins)}
    return SimpleNamespace(found=found, left=left, works=works, repaired=repaired, untouched=untouched)


def named(findings):
    return [f"{id} {finding['status']}" for id, finding in findings.items() if not id.startswith("fleet.")]


@pytest.mark.parametrize("name", ROWS)
def test_the_audit_agrees_with_a_connection_now_and_after_a_boot(matrix, name):
    row, found = ROWS[name], matrix.found[name]
    assert named(found) == [row.finding] * bool(row.finding), found
    if row.finding != DOUBTED:
        assert (name in matrix.works) == (not row.finding)
    if row.finding.endswith("drift"):
        assert name in matrix.repaired and not named(matrix.left[name]), matrix.left[name]
    else:
        assert name in matrix.untouched


def test_an_inventory_host_as_client_and_a_server_on_another_port(shared_lab, site):
    server = start(shared_lab, "server", images.FIREWALLS, FIREWALLS["nftables"])
    desk = shared_lab.add("desk")
    for host in (server, desk):
        host.run("ln -s /usr/bin/dash /tmp/cuda-gdbserver")
        host.spawn("/tmp/cuda-gdbserver -c 'sleep 600; :' :3456")
    own = {"server": {"debug_firewall_clients": ["desk"]}, "desk": {"debug_firewall_managed": False}}
    findings = run(shared_lab, "provision", [server, desk], fails=True, host_variables=own, **FIREWALL_ONLY)
    assert [reached(client, [server])["server"] for client in (desk, site.stranger)] == [
        [True, False],
        [False] * 2,
    ]
    assert named(findings["server"]) == []
    exposed = findings["desk"]["firewall.exposed"]["found"]
    assert exposed == "root's cuda-gdbserver on port 3456, with no firewall before it"


_CONTAINER = """exec >/dev/null 2>&1
ln -s /usr/bin/python3 /tmp/cuda-gdbserver
ip netns add box; ip link add box0 type veth peer name eth0 netns box
ip address add 172.17.0.1/24 dev box0; ip link set box0 up
ip -n box address add 172.17.0.2/24 dev eth0; ip -n box link set eth0 up; ip -n box route add default via 172.17.0.1
listen='import signal, socket, sys; kept = socket.create_server(("", int(sys.argv[1][1:]))); signal.pause()'
for port in 3001 3002 3003 3004 3005 3006; do ip netns exec box /tmp/cuda-gdbserver -c "$listen" :$port & done
iptables -t nat -A PREROUTING -p tcp --dport 4002 -j DNAT --to-destination 172.17.0.2:3002
iptables -t nat -A PREROUTING -d 127.0.0.1 -p tcp --dport 4003 -j DNAT --to-destination 172.17.0.2:3003
nft 'table ip runtime { chain published { type nat hook prerouting priority -100; }; }'
nft add rule ip runtime published tcp dport 4004 dnat to 172.17.0.2:3004
nft add rule ip runtime published tcp dport 3005 dnat to 172.17.0.2
python3 -c "$listen" :3006 &
"""


def test_a_server_in_a_container_counts_where_the_host_publishes_it(shared_lab, site):
    node = start(shared_lab, "node", images.FIREWALLS)
    forward_packets(node)
    node.run(_CONTAINER, may_mount=True)
    node.wait_for_port(3006)
    run(shared_lab, "audit", [node], fails=True, **FIREWALL_ONLY | {"debug_firewall_managed": False})
    findings = shared_lab.report()["node"]["findings"]
    found = " ".join(
        f["found"] for f in findings if (f["id"], f["status"]) == ("firewall.exposed", "blocked")
    )
    ports = [*range(3001, 3007), *range(4001, 4007)]
    connected = [port for port in ports if reached(site.stranger, [node], port)["node"][0]]
    assert [port for port in ports if f"port {port}" in found] == connected == [3005, 3006, 4002, 4004]


def _random_rules(choose, client):
    """The same chains for nft and for iptables-restore. A refusal is a reset, so that no connection waits."""
    conditions = [
        [(f"ip saddr {client}", f"-s {client}"), (f"ip saddr != {client}", f"! -s {client}")],
        [("ip daddr 198.18.0.0/16", "-d 198.18.0.0/16"), ("ip daddr 224.0.0.0/4", "-d 224.0.0.0/4")],
        [("iifname eth*", "-i eth+"), ("iifname != eth0", "! -i eth0"), ("iif lo", "-i lo")],
        [("tcp dport 2000-3000", "-m tcp --dport 2000:3000"), ("tcp dport > 2345", "-m tcp --dport 2346:")],
        [("tcp dport != { 22, 2345 }", "-m multiport ! --dports 22,2345")],
        [
            ("ct state new,invalid", "-m conntrack --ctstate NEW,INVALID"),
            ("ct state != new", "-m state ! --state NEW"),
        ],
        [
            ("tcp flags & (syn | ack) == syn", "-m tcp --syn"),
            ("tcp flags fin,rst", "-m tcp --tcp-flags FIN FIN"),
        ],
        [("fib daddr type local", "-m addrtype --dst-type LOCAL"), ("meta mark 1", "-m mark --mark 1")],
    ]
    chains, nft, iptables = ["INPUT", "a", "b"], [], []
    for index, chain in enumerate(chains):
        verdicts = [("accept", "-j ACCEPT"), ("return", "-j RETURN"), ("counter", "")]
        verdicts += [("reject with tcp reset", "-j REJECT --reject-with tcp-reset")] * 3
        for later in chains[index + 1 :]:
            verdicts += [(f"jump {later}", f"-j {later}"), (f"goto {later}", f"-g {later}")]
        for __ in range(4):
            parts = [
                *map(choose.choice, choose.sample(conditions, choose.randint(0, 2))),
                choose.choice(verdicts),
            ]
            nft.append(f"add rule ip t {chain} meta l4proto tcp {' '.join(part[0] for part in parts)}")
            iptables.append(f"-A {chain} -p tcp {' '.join(part[1] for part in parts)}")
    head = "table ip t { chain INPUT { type filter hook input priority 0; }; chain a { }; chain b { }; }"
    return "\n".join([head, *nft]).replace("eth*", '"eth*"'), "\n".join(
        ["*filter", ":a -", ":b -", *iptables, "COMMIT"]
    )


def test_the_trace_agrees_with_the_kernel_on_random_rules(shared_lab, site):
    server, choose, outcomes = start(shared_lab, "random", images.FIREWALLS), random.Random(13), []
    own = {"to": server.address, "device": "eth0", "type": "local"}
    routes = trace.Routes.parse([own, {"to": "198.18.0.0/16", "device": "eth0", "type": "unicast"}])
    # The server sends nothing, so a read ends only by its time limit, or by a reset.
    stays_open = f"bash -c 'exec 3</dev/tcp/{server.address}/{PORT} && read -t .1 <&3; [ $? -gt 128 ]'"
    for number in range(60):
        nft, iptables = _random_rules(choose, choose.choice([site.client, site.stranger]).address)
        raw = {"nft": [], "dormant": [], "iptables": []}
        if number % 2:
            listing = server.run(f"nft flush ruleset; nft '{nft}'; nft --json list ruleset")
            raw["nft"] = json.loads(listing)["nftables"][2:]
        else:
            listing = server.run(f"nft flush ruleset; echo '{iptables}' | iptables-restore; iptables-save")
            raw["iptables"] = [{"family": "ip", "lines": listing.splitlines()}]
        (found,) = trace.reach(trace.read_tables(raw), routes, ip_network(site.client.address), PORT, 50000)
        outcomes.append(site.client.succeeds(stays_open))
        assert found.is_allowed == outcomes[-1], listing
    assert 10 < sum(outcomes) < 50
