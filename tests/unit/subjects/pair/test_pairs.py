import socket

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.pair import (
    connect_with_listener,
    observe,
    proxy_for,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.pair.pairs import Pair, PairHost

from tests import hosts
from tests.loopback_ssh import free_port

LINK = {"address": "gpu1.example.org", "port": None, "user": "admin", "key_file": "/controller/key"}
SOUND = {
    "proxy": "",
    "ssh": {"error": ""},
    "ssh_port": 22,
    "logged_in": True,
    "server": {"rc": 0, "output": "logged in\nNVIDIA (R) CUDA gdbserver\n13.0 release\n"},
    "proof": {"outcome": "passed", "summary": "stopped in thread (1,2,0) and read 17"},
}
FAILED = {"outcome": "failed", "stage": "stop", "cause": "timeout", "summary": "slow", "remedy": ""}


def pair(client=None, target=None, **probes):
    return Pair(
        PairHost("laptop", hosts.desired(**client or {}), hosts.host()),
        PairHost("gpu1", hosts.desired(**target or {}), hosts.host(link=LINK, **probes)),
    )


def faults(pair, **seen):
    return {f.id: f.status for f in pair.findings({**SOUND, **seen}) if f.status != "ok"}


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ({}, {}),
        ({"proxy": "https_proxy"}, {"pair.proxy": "blocked"}),
        ({"proof": FAILED}, {"pair.proof": "blocked"}),
        ({"server": {"rc": 0, "output": "12.4 release"}}, {"pair.versions": "blocked"}),
        (
            {"server": {"rc": 127, "output": ""}, "proof": None},
            {"pair.versions": "blocked", "pair.proof": "unknown"},
        ),
        ({"logged_in": False, "proof": None}, {"pair.login": "blocked", "pair.proof": "unknown"}),
        ({"ssh": {"error": "refused"}, "proof": None}, {"pair.port": "blocked", "pair.proof": "unknown"}),
        ({"port": {"untried": "Address already in use"}}, {"pair.port": "unknown"}),
    ],
)
def test_each_fault_has_its_finding(seen, expected):
    assert faults(pair(), **seen) == expected


def test_what_the_client_is_asked():
    __, asked = pair().request()
    assert (asked["port"], asked["gpu"], asked["server"]) == (
        None,
        hosts.UUID,
        "/usr/local/cuda-13.0/bin/cuda-gdbserver",
    )
    assert asked["ssh"][-3:] == ["-oUser=admin", "--", "gpu1.example.org"]
    __, asked = pair(
        {"is_controller": True, "debuglab_transport": "tcp"}, {"debuglab_address": "192.0.2.7"}
    ).request()
    assert (asked["port"], asked["ssh"][-3:]) == (2345, ["/controller/key", "--", "192.0.2.7"])


def test_a_busy_gpu_is_left_alone():
    busy = pair({"verify_proof": "required"}, nvidia_smi=hosts.smi(hosts.job()))
    assert "debugger" not in busy.request()[1]
    assert faults(busy, proof=None) == {"pair.proof": "blocked"}


def test_a_proxy_is_named_without_its_password(monkeypatch):
    monkeypatch.setattr(
        "os.environ", {"https_proxy": "http://me:secret@proxy.example.org", "no_proxy": ".lab.example.org"}
    )
    assert (proxy_for("gpu1.example.org"), proxy_for("gpu1.lab.example.org")) == ("https_proxy", "")


def test_an_open_port_a_closed_one_and_one_in_use():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        asked = {"address": "127.0.0.1", "port": port, "ssh": None, "timeout": 5}
        assert observe(asked)["port"]["error"] == ""
        # Somebody's cuda-gdbserver would take the first connection for its debugger.
        assert "in use" in connect_with_listener(["sh", "-c"], "127.0.0.1", port, 5)["untried"]
    assert observe({**asked, "port": free_port()})["port"]["error"] == "Connection refused"
