"""The connection is cut, and the run is killed, at each step of a change in turn. Each step has a host of its own."""

import pytest

from tests.killing import kill_family
from tests.lab.mirror.catalogue import NOT_STARTING
from tests.lab.slurm import wait_for
from tests.scenarios.linux import DRIVER_ONLY, run, standin, start, whole_state, with_driver

OLD, NEW = "580.82.07", "580.95.05"
# Ansible's Python on these hosts. It notes each module, and holds back the answer of the chosen one.
_PYTHON = """#!/bin/bash
payload=$(cat)
answer=$(/usr/bin/python3 <<<"$payload"); code=$?
grep -oPm1 "ansible_module=.\\K[\\w.]+" <<<"$payload" >>/run/modules
[ "$(wc -l </run/modules)" != "$(cat /run/chosen 2>/dev/null)" ] || /run/fault
echo "$answer"; exit $code
"""
_DPKG = '#!/bin/sh\nrm $0; /run/fault &\nsleep 1; exec /usr/bin/dpkg-deb "$@"'
_FAULTS = {
    "cut": "touch /run/reached; pkill -KILL -f '^sshd: admin'",
    "kill": "touch /run/reached; exec sleep 999 >/dev/null 2>&1",
}
_SETTINGS = DRIVER_ONLY | {"ansible_python_interpreter": "/run/python", "verify_host_timeout": 900}


def add(lab, model, name):
    host = lab.add(name, model)
    host.write("/run/python", _PYTHON, 0o755)
    return host


@pytest.fixture(scope="module")
def model(shared_lab):
    return with_driver(shared_lab, OLD)


@pytest.fixture(scope="module", params=[NEW, pytest.param(NOT_STARTING, marks=pytest.mark.long)])
def undisturbed(request, shared_lab, model):
    """The release, the modules of its change that are worth a fault, and how a host ends."""
    release = request.param
    host = add(shared_lab, model, f"control{shared_lab.next_number()}")
    run(shared_lab, "provision", [host], fails=release != NEW, nvidia_driver_version=release, **_SETTINGS)
    modules = [name.rpartition(".")[2] for name in host.run("cat /run/modules").split()]
    # A survey changes nothing, so only those count that follow a step. Up to the reboot, both releases are alike.
    first = 1 if release == NEW else modules.index("write_files") + 1
    steps = {
        number + 1: name
        for number, name in enumerate(modules)
        if number >= first
        and (name != "survey" or modules[number - 1] in ("package_change", "change_undo", "survey"))
    }
    needed = {"package_prepare", "package_change", "write_files"} if release == NEW else {"change_undo"}
    assert {"change_record", "accept", *needed} <= set(steps.values())
    return release, steps, whole_state(host), standin(host)["boots"]


@pytest.mark.parametrize("fault", [pytest.param("cut", marks=pytest.mark.long), "kill"])
def test_at_each_step(shared_lab, model, undisturbed, fault):
    release, steps, state, boots = undisturbed
    prefix = f"{fault}{shared_lab.next_number()}"
    hosts = {
        number: add(shared_lab, model, f"{prefix}-{number}-{name.replace('_', '-')}")
        for number, name in steps.items()
    }
    for number, host in hosts.items():
        host.write("/run/chosen", str(number))
    if release == NEW:
        hosts["dpkg"] = add(shared_lab, model, f"{prefix}-inside-dpkg")
        hosts["dpkg"].write("/usr/sbin/dpkg-deb", _DPKG, 0o755)
    for host in hosts.values():
        host.write("/run/fault", f"#!/bin/sh\n{_FAULTS[fault]}\n", 0o755)
    wanted = _SETTINGS | {"nvidia_driver_version": release}

    with start(shared_lab, hosts.values(), "--forks", "40", **wanted) as playbook:
        if fault == "kill":
            wait_for(lambda: all(host.path("/run/reached").exists() for host in hosts.values()), 600)
            kill_family(playbook.pid)
        output, __ = playbook.communicate()
    if fault == "kill":
        for host in hosts.values():
            host.succeeds("pkill -KILL -f '^sshd: admin|^sleep 999'")
        run(shared_lab, "provision", hosts.values(), "--forks", "40", fails=release != NEW, **wanted)
        output = run.last.stdout
    else:
        assert (playbook.returncode == 0) == (release == NEW), output

    for host in hosts.values():
        assert host.path("/run/reached").exists()
        assert whole_state(host) ^ state == set(), f"{host.name}\n{output}"
        assert standin(host)["boots"] <= boots, f"{host.name}\n{output}"
        host.stop()
