"""pytest fixtures; tests/conftest.py loads them."""

import fcntl
import json
import os
from contextlib import ExitStack

import pytest

from tests.playbooks import play

from .classroom import HOST, Classroom
from .machine import Machine
from .powershell import find_pwsh

needs_pwsh = pytest.mark.skipif(not find_pwsh(), reason="there is no pwsh; `make pwsh` installs it")


def problems(played, host=HOST):
    """The status of each finding that is not `ok`, less the proofs that a change has merely outdated.

    The copies of one PC in an audit are no fleet: that they differ from each other is the point.
    """
    return {
        id: finding["status"]
        for id, finding in played.not_ok(host).items()
        if not (id.startswith("proof.") and finding["status"] == "unknown") and not id.startswith("fleet.")
    }


def audit_copies(machine, scratch, rows):
    """Audit a copy of the PC for each row, in one run, and see that each audit is one call that changes nothing."""
    with ExitStack() as running:
        copies, hosts = {}, {}
        for name, row in rows.items():
            copies[name] = copy = running.enter_context(Classroom.copy_of(machine, scratch / name))
            row.damage(copy.machine)
            hosts[name] = copy.endpoint.variables | copy.variables | row.variables
        before = [copy.machine.listing() for copy in copies.values()]
        (scratch / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        # Each fork needs a pwsh of its own, whose start costs more than a survey.
        played = play("audit.yml", scratch, "-i", scratch / "inventory.json", "--forks", 2)
        assert [copy.machine.listing() for copy in copies.values()] == before
        assert all(copy.endpoint.modules == ["win_survey"] for copy in copies.values())
    return played


@pytest.fixture
def bare_pc(tmp_path):
    with Classroom(tmp_path) as classroom:
        yield classroom


@pytest.fixture(scope="session")
def provisioned(tmp_path_factory):
    """A PC that is provisioned once for all tests, also if several pytest-xdist workers run them."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "provisioned"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            with Classroom(folder) as first:
                played = first.provision()
            assert played.not_ok(HOST).keys() == {"proof.remote"}, played.output
            (first.machine.root / "journal").unlink()
            (folder / "done").write_text(played.output)
    return Machine(folder / "pc")


@pytest.fixture
def conforming_pc(provisioned, tmp_path):
    with Classroom.copy_of(provisioned, tmp_path) as classroom:
        yield classroom
