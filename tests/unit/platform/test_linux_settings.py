"""Each kind of Linux setting, on declarations that no subject has."""

from pathlib import Path

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.records import path_of, record_text
from ansible_collections.debuglab.cuda.plugins.module_utils.survey import PROBES, survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux import setting
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.modprobe import (
    Blacklist,
    ModuleOptions,
    initramfs_to_rebuild,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.sysctl import (
    Sysctl,
    sysctl_changes,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.unit import Unit

from tests.linux_hosts import BOOT, KERNEL, driver_files, kernel, kernels, modprobe_line, server, wanted

ROLE = "debug_access"
PRESENT, ABSENT = (
    wanted(debug_access_managed=True, debug_access_state=state) for state in ("present", "absent")
)
KPTR = Sysctl(
    name="kernel.kptr_restrict", role=ROLE, file="/etc/sysctl.d/90-kptr-debuglab.conf", wanted=lambda _: 1
)
MSI = ModuleOptions(
    name="interrupts",
    role=ROLE,
    file="/etc/modprobe.d/debuglab-msi.conf",
    wanted=lambda _: {"NVreg_EnableMSI": "0"},
    reported_as={"NVreg_EnableMSI": "EnableMSI"},
)
NOUVEAU = Blacklist(
    name="nouveau",
    role=ROLE,
    file="/etc/modprobe.d/debuglab-x.conf",
    wanted=lambda _: True,
    options="modeset=0",
)
OWN_UNIT = Unit(name="debuglab-profiling.service", role=ROLE, wanted=lambda _: True, is_ours=True)


def written(wanted_files, when=1):
    return {
        path: {"text": content, "written": when} if isinstance(content, str) else {"link": content.target}
        for path, content in wanted_files.items()
    }


def status(declared, host, desired=PRESENT):
    return [finding.status for finding in declared.findings(desired, host)]


def with_kptr(live, before=None, ours=None, after=None, found=None):
    values = {"/etc/sysctl.d/10-a.conf": before, KPTR.file: ours, "/etc/sysctl.d/99-z.conf": after}
    assigned = [{"file": file, "value": str(value)} for file, value in values.items() if value is not None]
    own = {} if ours is None else dict(KPTR.own_files(ours))
    own |= {path_of(ROLE): record_text({KPTR.name: found})} if found else {}
    return server(sysctl={KPTR.name: {"live": str(live), "assigned": assigned}}, files=written(own))


@pytest.mark.parametrize(
    ("host", "after_boot", "expected", "writes", "keeps_file"),
    [
        (with_kptr(2), 2, "drift", ["kernel.kptr_restrict=1"], True),
        (with_kptr(1, before=2), 2, "drift", [], True),
        (with_kptr(1, before=2, ours=1, found=2), 1, "ok", [], True),
        (with_kptr(2, before=2, ours=1, found=2), 1, "drift", ["kernel.kptr_restrict=1"], True),
        (with_kptr(1, ours=1, after=2, found=2), 2, "blocked", [], False),
        (with_kptr(0, before=0), 0, "ok", [], False),
        (with_kptr(1, ours=1), 1, "ok", [], True),
    ],
    ids=["fresh", "until-boot", "ours", "raised", "hardened", "by-hand", "record-lost"],
)
def test_a_sysctl_now_and_after_a_boot(host, after_boot, expected, writes, keeps_file):
    assert (KPTR.after_boot(host), status(KPTR, host)) == (after_boot, [expected])
    assert sysctl_changes([KPTR], PRESENT, host).writes == writes
    assert bool(KPTR.wanted_files(PRESENT, host)[KPTR.file]) == keeps_file


def test_a_sysctl_is_recorded_before_its_change_and_put_back():
    assert sysctl_changes([KPTR], PRESENT, with_kptr(2)).found == {KPTR.name: 2}
    changed = with_kptr(1, ours=1, found=2)
    undoing = sysctl_changes([KPTR], ABSENT, changed)
    assert (undoing.writes, undoing.put_back) == (["kernel.kptr_restrict=2"], [KPTR.name])
    assert setting.wanted_files([KPTR], ABSENT, changed) == {KPTR.file: None}
    assert (status(KPTR, changed, ABSENT), status(KPTR, with_kptr(2), ABSENT)) == (["drift"], [])


def with_msi(live, ours=False, theirs=None, when=1, initramfs=None):
    lines = [modprobe_line("options nvidia NVreg_EnableMSI=0", MSI.file, when)] * ours
    lines += [modprobe_line(f"options nvidia NVreg_EnableMSI={theirs}", written=when)] * (theirs is not None)
    installed = {KERNEL: kernel() | {"initramfs_written": initramfs}}
    return server(
        driver_files=driver_files(modprobe=lines, params={} if live is None else {"EnableMSI": str(live)}),
        files=written(MSI.own_files({"NVreg_EnableMSI": "0"}), when) if ours else {},
        kernels=kernels(installed, initramfs_tool="/usr/bin/dracut"),
    )


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        (with_msi(1), "drift"),
        (with_msi(1, ours=True, when=BOOT + 1), "pending"),
        (with_msi(1, ours=True, when=BOOT + 1, initramfs=2), "drift"),
        (with_msi(0, ours=True), "ok"),
        (with_msi(0, theirs=0), "ok"),
        (with_msi(0, ours=True, theirs=1), "blocked"),
        (with_msi(1, ours=True), "blocked"),
        (with_msi(None, ours=True), "unknown"),
    ],
    ids=["fresh", "new", "old-initramfs", "ours", "by-hand", "overridden", "ignored", "not-loaded"],
)
def test_a_module_option(host, expected):
    assert status(MSI, host) == [expected]


def test_the_initramfs_is_rebuilt_only_for_a_change_of_modprobes_files():
    initramfs = {"tool": "/usr/bin/dracut", "kernel": KERNEL}
    assert initramfs_to_rebuild([KPTR, MSI], PRESENT, with_msi(1, initramfs=2)) == initramfs
    assert initramfs_to_rebuild([KPTR, MSI], PRESENT, with_msi(0, ours=True, initramfs=2)) is None


def test_a_blacklist_of_the_hosts_own_needs_no_file_of_ours():
    assert NOUVEAU.wanted_files(PRESENT, server()) == {NOUVEAU.file: None}
    allowed = server(driver_files=driver_files(modprobe=[]))
    assert "blacklist nouveau" in NOUVEAU.wanted_files(PRESENT, allowed)[NOUVEAU.file]


def test_a_unit_is_enabled_and_taken_away():
    enabled = server(files=written(OWN_UNIT.own_files(True)))
    assert (status(OWN_UNIT, server()), status(OWN_UNIT, enabled)) == (["drift"], ["ok"])
    assert OWN_UNIT.wanted_files(ABSENT, enabled) == dict.fromkeys(OWN_UNIT.own_files(True))


def test_a_declaration_is_all_that_the_survey_needs():
    skipped = [probe for probe in PROBES if probe not in ("sysctl", "units")]
    found = survey({"timeout": 5, "skip": skipped, **setting.survey_arguments([KPTR, MSI, OWN_UNIT])})
    assert KPTR.now(server(sysctl=found["sysctl"])) == int(Path("/proc/sys/kernel/kptr_restrict").read_text())
    assert OWN_UNIT.state(server(units=found["units"])).enabled == "not-found"
