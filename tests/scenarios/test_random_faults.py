"""Faults, harmless edits and waivers at random. The audit must agree with cuInit, before and after a boot.

DEBUGLAB_SEED chooses other hosts.
"""

import os
import random
import shlex
import subprocess
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import all_checks

from tests.lab import mirror
from tests.scenarios.drift_linux import asking_cuda, cuda_gives, waiving
from tests.scenarios.linux import provision, run
from tests.scenarios.random_edits import FAULTS, HARMLESS, WAIVED
from tests.scenarios.test_drift_linux import BOOT, in_parallel

SERVER = {"debuglab_profile": "server", "cuda_toolkit_managed": False, "nvidia_driver_version": "580.82.07"}
BY_HAND = {"nvidia_driver_managed": False, "nvidia_driver_version": None}
GUEST = BY_HAND | {"debuglab_profile": "local", "nsight_managed": False}


@dataclass
class Case:
    faults: list
    harmless: list
    waived_drift: list
    variables: dict

    @property
    def scripts(self):
        """Packages go first, or they would undo a fault."""
        harmless = [*(HARMLESS[name] for name in self.harmless), *(WAIVED[id][0] for id in self.waived_drift)]
        faults = [FAULTS[name].script for name in self.faults]
        return sorted(harmless + faults, key=lambda script: "apt-get" not in script)


def draw(rng, first_fault):
    faults = [first_fault] if first_fault else []
    faults += rng.sample(sorted(FAULTS.keys() - faults), rng.choice([0, 0, 1, 2])) if faults else []
    own = {id for name in faults for id in FAULTS[name].checks}
    # A guest is not told about the next boot.
    setting = rng.choice([{}, {}, BY_HAND, *([GUEST] if own <= {"driver.cuda_init"} else [])])
    drift = [] if setting else rng.sample(sorted(WAIVED), rng.randint(0, 2))
    others = sorted({check.id for check in all_checks()} - own)
    # With no fault, a waiver could only hide a false alarm.
    waived = rng.sample(others, rng.choice([0, len(others) // 2, len(others)])) if faults else []
    variables = {name: value for id in drift for name, value in WAIVED[id][1].items()}
    harmless = rng.sample(sorted(HARMLESS), rng.randint(0, 3) if faults else rng.randint(3, 6))
    return Case(faults, harmless, drift, setting | variables | waiving(*drift, *waived))


def cases(seed):
    rng = random.Random(seed)
    drawn = [
        Case([], [], [], {}),
        Case([], [*HARMLESS], [], {}),
        *(draw(rng, f) for f in [*FAULTS, *[None] * 8]),
    ]
    return {f"host{number}": case for number, case in enumerate(drawn)}


CASES = cases(int(os.environ.get("DEBUGLAB_SEED", "21")))


@pytest.fixture(scope="module")
def outcome(shared_lab):
    lab, first = shared_lab, mirror.add_host(shared_lab, "first", gpus=["h100", "h100", "nvswitch"])
    provision(lab, [first], **SERVER)
    image = lab.freeze(first)

    def edited(name):
        host = lab.add(name, image)
        # One fault may leave nothing for the next to break.
        scripts = [
            f"({script}) || {(len(CASES[name].faults) > 1 and 'true') or 'exit'}"
            for script in CASES[name].scripts
        ]
        host.run("\n".join(["exec >/dev/null 2>&1; nv-fabricmanager", *scripts]))
        return host

    def works_now(host):
        """A test host's sshd does not use PAM, and su does."""
        login = [lab.folder / "ssh", f"alice@{host.address}", shlex.join(["bash", "-lc", asking_cuda(2)])]
        return (
            host.succeeds(cuda_gives(2))
            and not subprocess.run(login, capture_output=True, check=False).returncode
        )

    def works(name):
        return works_now(hosts[name]) and hosts[name].succeeds(BOOT) and works_now(hosts[name])

    hosts = in_parallel(edited, list(CASES))
    variables = {name: case.variables for name, case in CASES.items()}
    run(lab, "audit", hosts.values(), "-v", fails=True, host_variables=variables, **SERVER)
    failed = {name for name in hosts if f"fatal: [{name}]" in run.last.stdout}
    return SimpleNamespace(report=lab.report(), failed=failed, works=in_parallel(works, list(hosts)))


@pytest.mark.parametrize("name", CASES)
def test_a_host_passes_only_if_cuda_works_now_and_after_a_boot(outcome, name):
    case, entry = CASES[name], outcome.report[name]
    said = [(f["id"], f["found"]) for f in entry["findings"] if f["status"] != "ok" and "waiver" not in f]
    story = f"{case.faults}, {case.harmless}, {case.waived_drift}: {said}"
    assert outcome.works[name] == (not case.faults), story
    assert (entry["verdict"] == "conforms") == outcome.works[name], story
    assert (name in outcome.failed) != outcome.works[name], story
