import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from ansible.vars.manager import VariableManager
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.writing import write_files
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.snapshot.describe import (
    describe,
    surveyed_variables,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.snapshot.layout import inventory_files
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.snapshot.remarks import remarks_on
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.snapshot.waivers import (
    NEEDED_TO_BUILD,
    NEEDED_TO_DEBUG,
    VITAL,
    serious_faults,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of, open_findings
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.variables import resolve
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import all_checks, judge
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.scope import for_host
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hosts import FIXTURES
from tests.linux_hosts import modprobe_line, sysctl

NO_FOLDER = {"path": "/opt/debuglab/cuda", "default": True, "tools": {}, "state": "absent"}


def resolved(variables):
    return resolve(variables, variables.get, False)


def original(*edits, **smi_changes):
    __, saved = load_survey(FIXTURES / "format-1/debug_host", "original")
    smi = saved.survey["nvidia_smi"] | smi_changes
    for old, new in edits:
        assert old in smi["output"]
        smi["output"] = smi["output"].replace(old, new, 1)
    return Host({**saved.survey, "conda_folder": NO_FOLDER, "nvidia_smi": smi})


def left_open(variables, host):
    wanted = for_host(resolved(variables), host)
    return {f["id"]: f["found"] for f in open_findings(entry_of(wanted, host, judge(wanted, host).findings))}


def snapshot_of(host, **given):
    wanted, __ = load_survey(FIXTURES / "format-1/debug_host", "original")
    carried = {name: wanted[name] for name in ("debuglab_nvidia_mirror", "debuglab_nvidia_key_fingerprint")}
    return describe(wanted, host, carried | given, resolved)


def described(*edits):
    variables = snapshot_of(original(*edits))
    assert not left_open(variables, original(*edits))
    return variables


def test_a_provisioned_host_is_described_briefly_with_no_waiver():
    variables = described()
    assert (variables["nvidia_driver_version"], variables["cuda_toolkit_version"]) == ("580.95.05", "13.0")
    assert variables["debug_firewall_clients"] == ["192.0.2.10/32"]
    assert "debuglab_waivers" not in variables and len(variables) < 15


def test_one_gpu_that_differs_is_named_and_a_fault_is_waived_not_hidden():
    variables = described(
        ("<compute_mode>Default", "<compute_mode>Exclusive_Process"), ("able>0<", "able>3<")
    )
    assert variables["gpu_mode_gpus"] == [{"gpus": ["0"], "compute_mode": "exclusive_process"}]
    assert "health.ecc_errors" in [waiver["check"] for waiver in variables["debuglab_waivers"]]


def test_a_snapshots_waiver_covers_no_other_gpu_and_no_worse_value():
    narrow = ("<current_link_width>16x", "<current_link_width>8x")
    variables = described(narrow)
    assert [(w["check"], w["gpu"], w["found"]) for w in variables["debuglab_waivers"]] == [
        ("health.pcie_width", "0", "x8 of x16")
    ]
    assert left_open(variables, original(narrow, narrow)) == {"health.pcie_width": "GPU 1: x8 of x16"}
    worse = original((narrow[0], "<current_link_width>1x"))
    assert left_open(variables, worse) == {"health.pcie_width": "GPU 0: x1 of x16"}


@pytest.mark.parametrize(
    "broken",
    [
        {"rc": 9, "output": "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."},
        {"rc": 18, "output": "Failed to initialize NVML: Driver/library version mismatch"},
        {"rc": None, "output": ""},
        {"path": None, "rc": None, "output": ""},
    ],
)
def test_a_dead_driver_is_never_waived_whether_it_died_before_the_snapshot_or_after(broken):
    dead = original(**broken)
    assert "debuglab_waivers" not in snapshot_of(dead) and left_open(snapshot_of(dead), dead)
    assert serious_faults(resolved(snapshot_of(dead)), dead)
    assert left_open(described(("able>0<", "able>3<")), dead)


SITE_FILE = "/etc/modprobe.d/site.conf"


def by_hand(*lines, without_package=None, **probes):
    """Return the fixture's host with none of debuglab's files, and with these lines in the site's modprobe file."""
    survey = original().survey
    packaged = modprobe_line("options nvidia NVreg_PreserveVideoMemoryAllocations=1")
    modprobe = [packaged, *(modprobe_line(line, SITE_FILE) for line in ("blacklist nouveau", *lines))]
    libraries = {
        name: file
        for name, file in survey["driver_files"]["libraries"].items()
        if not (without_package and "debugger" in name)
    }
    changed = {
        "driver_files": survey["driver_files"] | {"modprobe": modprobe, "libraries": libraries},
        "packages": [row for row in survey["packages"] if row["name"] != without_package],
        "packaged_files": [packaged["file"]],
        "packet_filter": survey["packet_filter"] | {"loaded": {"nft": [], "dormant": [], "iptables": []}},
        "files": {},
        "sysctl": sysctl("1"),
    }
    return Host(survey | changed | probes)


def remarks(host, **given):
    wanted, __ = load_survey(FIXTURES / "format-1/debug_host", "original")
    snapshot, packaged = resolved(snapshot_of(host, **given)), host.survey.get("packaged_files", ())
    return remarks_on(snapshot, host, surveyed_variables(wanted, host), packaged)


def test_nothing_is_lost_of_a_provisioned_host():
    assert not any(remarks(original()).values())


def test_module_options_that_were_set_by_hand_are_kept_and_a_packages_own_are_not():
    host = by_hand(
        "options nvidia NVreg_EnableMSI=0", "options nvidia_current NVreg_EnableMSI=1 NVreg_Other=0x2"
    )
    assert snapshot_of(host)["nvidia_driver_module_options"] == ["NVreg_EnableMSI=1", "NVreg_Other=0x2"]
    assert remarks(host)["not_kept"] == [f"`options nvidia NVreg_EnableMSI=0` is set in {SITE_FILE}."]


def test_a_server_whose_counters_were_opened_by_hand_stays_a_closed_server():
    host = by_hand(
        "options nvidia NVreg_RestrictProfilingToAdminUsers=0",
        sysctl=sysctl("0", [("/etc/sysctl.conf", "0")]),
    )
    given = {"debuglab_profile": "server", "nsight_monitor_users": ["alice"]}
    variables = snapshot_of(host, **given)
    assert variables["debuglab_profile"] == "server" and not left_open(variables, host)
    assert not [
        name for name in variables if name.startswith(("debug_", "nsight_monitor", "nvidia_driver_module_"))
    ]
    assert remarks(host, **given)["not_kept"] == [
        f"`options nvidia NVreg_RestrictProfilingToAdminUsers=0` is set in {SITE_FILE}.",
        "`kernel.yama.ptrace_scope = 0` is set in /etc/sysctl.conf.",
    ]
    assert snapshot_of(host, **given, debug_access_managed=True)["debug_access_managed"]
    assert not remarks(host, **given, debug_access_managed=True)["not_kept"]


def test_firewall_rules_that_a_server_drops_are_named():
    assert "192.0.2.10/32" in " ".join(remarks(original(), debuglab_profile="server")["not_kept"])
    assert not left_open(snapshot_of(original(), debuglab_profile="server"), original())


def test_each_setting_that_no_variable_holds_is_named():
    unit = {"role": "job", "changed": False, "unit": "clocks.service"}
    boot = {
        "files": [
            {"file": "/usr/local/sbin/clocks", **unit},
            {"file": "/lib/modprobe.d/nvidia.conf", **unit},
        ],
        "changed_modprobe_folders": [],
        "running_words": ["iommu=pt"],
        "command_lines": [],
    }
    lines = ("options nvidia-drm modeset=1", "blacklist nvidiafb")
    host = by_hand(*lines, boot=boot, holds={"pins": ["/etc/apt/preferences.d/site"]})
    named = remarks(host)["not_kept"]
    expected = [*lines, "/usr/local/sbin/clocks", "iommu=pt", "/etc/apt/preferences.d/site"]
    assert len(named) == len(expected) and all(map(str.__contains__, named, expected)), named


def test_a_runfile_driver_is_named_and_only_its_version_is_written():
    files = by_hand("options nvidia NVreg_EnableMSI=1").survey["driver_files"] | {"runfile": True}
    host = by_hand(driver_files=files)
    written = {name: value for name, value in snapshot_of(host).items() if name.startswith("nvidia_driver")}
    assert written == {"nvidia_driver_managed": False, "nvidia_driver_version": "580.95.05"}
    said = " ".join(remarks(host)["not_kept"])
    assert "NVIDIA's runfile" in said and "NVreg_EnableMSI=1" in said


def test_a_missing_debugger_library_is_repaired_on_a_debug_host_and_plainly_waived_on_a_server():
    host = by_hand(without_package="libcudadebugger1")
    assert (
        "libcudadebugger1"
        in left_open(snapshot_of(host, debuglab_profile="debug_host"), host)["driver.packages"]
    )
    (fault,) = remarks(host, debuglab_profile="debug_host")["faults"]
    assert "libcudadebugger1" in fault and "provision.yml repairs it" in fault
    on_server = snapshot_of(host, debuglab_profile="server")
    (reason,) = [w["reason"] for w in on_server["debuglab_waivers"] if w["check"] == "driver.packages"]
    assert "libcudadebugger1" in reason and not left_open(on_server, host)


def test_the_sites_mirror_is_kept():
    variables = describe(resolved({}), original(), {}, resolved)
    assert (
        variables["debuglab_nvidia_mirror"]
        == original().survey["repositories"][1]["url"].split("/debian12")[0]
    )


def test_a_hosts_text_can_not_leave_a_comment():
    text = inventory_files({"a": {}}, {"a": []}, ["/etc/x\nansible_user: root\x00\u2028b: 1"])[
        "group_vars/all.yml"
    ]
    assert "ansible_user" in text and yaml.safe_load(text) == {"debuglab_snapshot_format": 2}


def test_every_vital_check_exists():
    assert {*VITAL, *NEEDED_TO_BUILD, *NEEDED_TO_DEBUG} <= {check.id for check in all_checks()}


def test_what_a_group_shares_is_said_once():
    hosts = {name: {"tdr_delay": 10, "nvidia_driver_version": "580.10"} for name in ("a", "b", "c")}
    hosts["c"] = {"tdr_delay": 10, "nvidia_driver_version": "570", "ansible_host": "c.example.org"}
    files = inventory_files(hosts, {"a": ["lab"], "b": ["lab"], "c": ["ungrouped"]})
    assert files["group_vars/all.yml"] == "---\ndebuglab_snapshot_format: 2\ntdr_delay: 10\n"
    assert files["group_vars/lab.yml"] == '---\nnvidia_driver_version: "580.10"\n'
    assert [name for name in files if name.startswith("host_vars")] == ["host_vars/c.yml"]


VALUES = st.dictionaries(
    st.sampled_from(["x", "y"]), st.sampled_from(["12.10", "off", "{{ 6 * 7 }}", 3, ["a"]])
)
HOSTS = st.dictionaries(
    st.sampled_from("abcd"), st.tuples(VALUES, st.sets(st.sampled_from(["g", "h"]))), min_size=1
)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=30)
@given(HOSTS)
def test_ansible_reads_back_each_hosts_own_values(tmp_path_factory, hosts):
    folder, loader = tmp_path_factory.mktemp("snapshot"), DataLoader()
    write_files(folder, inventory_files(*({name: both[n] for name, both in hosts.items()} for n in (0, 1))))
    inventory = InventoryManager(loader, [str(folder)])
    for name, (variables, __) in hosts.items():
        read = VariableManager(loader, inventory).get_vars(host=inventory.get_host(name))
        assert {key: Templar(loader).template(read[key]) for key in "xy" if key in read} == variables


def test_permissions_are_kept_on_a_host_that_has_no_debugger():
    survey = original().survey
    toolkits = [row | {"tools": {"nvcc": row["tools"]["nvcc"]}} for row in survey["toolkits"]]
    host = Host(survey | {"toolkits": toolkits})
    for asked in ({"debuglab_profile": "server", "debug_access_managed": True}, {}):
        wanted = resolved(snapshot_of(host, **asked))
        assert not wanted.manages("nsight") and wanted.wants("debug_access") and wanted["debug_access_attach"]
        assert "access.restored" not in [waiver["check"] for waiver in wanted["debuglab_waivers"]]


def test_a_server_keeps_its_users_debugger_settings_and_is_not_loosened():
    alice = {"file": "/home/alice/.cuda-gdbinit", "settings": ["set cuda api_failures stop"], "groups": []}
    wanted = resolved(
        snapshot_of(by_hand(debugger_users={"users": {"alice": alice}}), debuglab_profile="server")
    )
    assert wanted.wants("debug_access") and wanted["debug_access_users"] == ["alice"]
    assert wanted["debug_access_cuda_gdb_settings"] == {"api_failures": "stop"}
    assert not (wanted["debug_access_attach"] or wanted["debug_access_counters"])


def test_a_variable_that_has_no_effect_with_the_hosts_source_is_left_out():
    variables = snapshot_of(original(), cuda_toolkit_prefix="/data/cuda")
    assert "cuda_toolkit_prefix" not in variables and not left_open(variables, original())
