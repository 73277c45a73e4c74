"""A member and a non-member, with real file modes, capabilities and SSH logins. The driver is a stand-in."""

import json
import os
import shutil
import stat
import subprocess

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.proof import with_cause

from tests.lab import host as lab_host
from tests.lab.lab import CHECKOUT
from tests.scenarios.drift_group import CAPABILITY, CONFORMING, HELPER, NODE, ROWS, boot_with, profiles
from tests.scenarios.linux import provision, run
from tests.scenarios.matrix import assert_row, try_rows

# Root on a test host may make no device node, so this links one that is there. It reads as /dev/null does.
_NVIDIA_MODPROBE = f"""#!/bin/sh
[ "$*" = "-f {CAPABILITY}" ] && [ -e "$2" ] || exit 1
mkdir -p /dev/nvidia-caps
[ "$(grep Modify "$2" | tail -1)" = "DeviceFileModify: 1" ] || exit 0
[ -e {NODE} ] || ln /var/lib/standin/node {NODE}
chown 0:0 {NODE}; chmod 400 {NODE}
"""
# The driver's three ways in. As with the real one, it is a child process that needs the right.
_NCU = f"""#!/bin/sh
held=$(sh -c "awk '/CapEff/ {{ print \\$2 }}' /proc/self/status")
branch=$(cut -d. -f1 /sys/module/nvidia/version)
if grep -qx 'RmProfilingAdminOnly: 0' /proc/driver/nvidia/params || cat {NODE} 2>/dev/null ||
    [ $((0x$held >> 38 & 1 && branch >= 565)) = 1 ]; then echo '"smsp__threads_launched.sum","64"'
else echo '==ERROR== ERR_NVGPUCTRPERM - The user does not have permission'; exit 1; fi
"""
_PROOF = """
import json, pwd, sys
from module_utils.proof import analysers, bench, group, runner
tools, name = {"ncu": "/usr/local/bin/ncu", "nvcc": "/bin/true"}, "gpu profilers"
with bench.set_up(tools, group.member(name, sys.argv[1:] and pwd.getpwnam(sys.argv[1])), 30) as plain:
    ready = plain._replace(group=name)
    proofs = (lambda: analysers.counters(ready, "proof"), lambda: group.others_refused(ready, []))
    print(json.dumps([runner.attempt(proof) for proof in proofs]))
"""
# A counter for all that runs on the first processor, which perf_event_paranoid above 0 forbids.
_WATCH_THE_HOST = (
    'python3 -c \'import ctypes, struct; event = struct.pack("II120x", 1, 128);'
    " exit(ctypes.CDLL(None).syscall(298, event, -1, 0, -1, ctypes.c_long(0)) < 0)'"
)


@pytest.fixture(scope="module")
def image(shared_lab):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lab_host, "CAPABILITIES", f"{lab_host.CAPABILITIES},+perfmon")
        host = shared_lab.add("first", gpus=["h100"])
        os.mknod(host.path("/var/lib/standin/node"), stat.S_IFCHR | 0o400, os.makedev(1, 3))
        host.write("/usr/local/bin/nvidia-modprobe", _NVIDIA_MODPROBE, 0o755)
        host.write("/usr/local/bin/ncu", _NCU, 0o755)
        host.run(
            "standin driver 580.82.07; echo 'gpu profilers:x:4000:alice' >>/etc/group\n"
            "useradd --create-home --password '*' bob; cp -r ~alice/.ssh ~bob"
        )
        assert not host.succeeds(profiles("alice"))
        provision(shared_lab, [host], **CONFORMING)
        yield shared_lab.freeze(host)


def works_now_and_after_a_boot(host, probe):
    # Any user's next CUDA program may run nvidia-modprobe.
    script = f"nvidia-modprobe -f {CAPABILITY} || true\n{probe}"
    return host.succeeds(script) and host.succeeds(f"standin boot; {script}")


@pytest.fixture(scope="module")
def matrix(shared_lab, image):
    return try_rows(shared_lab, image, ROWS, CONFORMING, works_now_and_after_a_boot)


@pytest.mark.parametrize("name", ROWS)
def test_the_audit_agrees_with_the_kernel(matrix, name):
    assert_row(matrix, name)


def test_absent_leaves_nothing(matrix):
    left = matrix.hosts["group-absent"].run(
        "find /etc /usr/local -name '*profiling*' -o -name with-counters -o -name setpriv"
    )
    assert left == ""


def test_a_member_gets_one_capability_for_one_command_and_nobody_else_gets_anything(shared_lab, image):
    host = shared_lab.add("logins", image)

    def ssh(user, command):
        login = [shared_lab.folder / "ssh", f"{user}@{host.address}", command]
        return subprocess.run(login, capture_output=True, text=True, check=False)

    held = ssh("alice", "with-counters grep -E 'Cap(Prm|Eff|Amb)' /proc/self/status").stdout.split()[1::2]
    assert [int(mask, 16) for mask in held] == [1 << 38] * 3
    passed = "LD_LIBRARY_PATH='/a b' TMPDIR=/c with-counters printenv LD_LIBRARY_PATH TMPDIR"
    assert ssh("alice", passed).stdout == "/a b\n/c\n"
    assert ssh("alice", "ncu").returncode and ssh("alice", "with-counters cat /etc/shadow").returncode
    assert "only the group gpu profilers may profile" in ssh("bob", "with-counters ncu").stderr
    assert "Permission denied" in ssh("bob", f"{HELPER} true").stderr
    assert host.run("sysctl -n kernel.yama.ptrace_scope kernel.perf_event_paranoid").split() == ["1", "3"]
    # This is the machine's own kernel, so its own limit counts.
    if os.uname().machine == "x86_64" and subprocess.getoutput("sysctl -n kernel.perf_event_paranoid") == "2":
        tried = [ssh("alice", f"{how} {_WATCH_THE_HOST}").returncode for how in ("with-counters", "")]
        assert tried == [0, 1]


def test_the_proof_runs_as_a_member_and_needs_another_user_refused(shared_lab, image):
    host = shared_lab.add("proof", image)
    shutil.copytree(CHECKOUT / "plugins/module_utils", host.path("/opt/module_utils"))
    host.write("/opt/proof.py", _PROOF)

    def outcomes(user=""):
        results = json.loads(host.run(f"python3 /opt/proof.py {user}"))
        return [with_cause(result).get("cause", "passed") for result in results]

    assert outcomes() == outcomes("alice") == ["passed", "passed"]
    assert "bob is no member" in host.run("python3 /opt/proof.py bob 2>&1 || true")
    host.run(boot_with("610.57.04"))
    assert outcomes() == ["passed", "passed"]
    host.run(f"chmod 444 {NODE}")
    assert outcomes() == ["passed", "counters_open"]
    host.run(f"chmod 400 {NODE}")
    assert outcomes() == ["counters_denied", "passed"]


@pytest.mark.long
def test_a_host_that_was_open_to_all_is_closed_to_all_but_the_group(shared_lab, image):
    host = shared_lab.add("narrowed", image)
    for_all = {"debug_access_group": None, "debug_access_managed": True, "debuglab_reboot": "never"}
    run(shared_lab, "provision", [host], fails=None, **CONFORMING | for_all)
    host.run(f"test ! -e {HELPER}; standin boot; {profiles('bob')}")
    found = run(shared_lab, "provision", [host], fails=None, debuglab_reboot="never", **CONFORMING)
    assert {id: finding["status"] for id, finding in found[host.name].items()} == {
        "access.others_refused": "pending",
        "reboot.allowed": "pending",
    }
    assert host.run("sysctl -n kernel.yama.ptrace_scope kernel.perf_event_paranoid").split() == ["1", "3"]
    host.run(f"standin boot; {profiles('alice')}")
    assert not host.succeeds(profiles("bob"))
