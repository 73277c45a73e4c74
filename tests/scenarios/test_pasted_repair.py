"""A repair command, pasted into a shell as it is."""

import subprocess
import sys
from pathlib import Path

from tests.lab.lab import CHECKOUT
from tests.scenarios.linux import DRIVER_ONLY, run, standin, with_driver, working_driver


def test_the_pasted_repair_of_a_lost_hold_keeps_the_driver_that_e_asked_for(lab):
    host = lab.add("moved", with_driver(lab, "580.95.05"))
    host.run("rm /etc/apt/preferences.d/debuglab-driver")
    asked = DRIVER_ONLY | {"nvidia_driver_version": "580.82.07"}
    found = run(lab, "audit", [host], "-e", "nvidia_driver_version=580.95.05", fails=True, **asked)[host.name]
    boots, programs = standin(host)["boots"], Path(sys.executable).parent
    subprocess.run(
        f"{programs}/{found['driver.hold']['remedy']} </dev/null", shell=True, cwd=CHECKOUT, check=True
    )
    assert "580.95.05" in host.run("cat /etc/apt/preferences.d/debuglab-driver")
    assert (working_driver(host), standin(host)["boots"]) == ("580.95.05", boots)
