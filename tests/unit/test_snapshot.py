from dataclasses import replace

import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from ansible.vars.manager import VariableManager
from ansible_collections.debuglab.cuda.plugins.plugin_utils.ansible_side.variables import resolve
from ansible_collections.debuglab.cuda.plugins.plugin_utils.judge import judge
from ansible_collections.debuglab.cuda.plugins.plugin_utils.model.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.snapshot.describe import describe
from ansible_collections.debuglab.cuda.plugins.plugin_utils.snapshot.layout import inventory_files
from ansible_collections.debuglab.cuda.plugins.plugin_utils.stored import write_files
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hosts import FIXTURES

NO_FOLDER = {"path": "/opt/debuglab/cuda", "default": True, "tools": {}, "state": "absent"}


def resolved(variables):
    return resolve(variables, variables.get, False)


def described(*edits):
    wanted, saved = load_survey(FIXTURES / "format-1/debug_host", "original")
    smi = dict(saved.survey["nvidia_smi"])
    for old, new in edits:
        assert old in smi["output"]
        smi["output"] = smi["output"].replace(old, new, 1)
    host = Host({**saved.survey, "conda_folder": NO_FOLDER, "nvidia_smi": smi})
    carried = {name: wanted[name] for name in ("debuglab_nvidia_mirror", "debuglab_nvidia_key_fingerprint")}
    variables = describe(replace(wanted), host, carried, resolved)
    assert (
        entry_of(resolved(variables), host, judge(resolved(variables), host).findings)["verdict"]
        == "conforms"
    )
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


def test_what_a_group_shares_is_said_once():
    hosts = {name: {"tdr_delay": 10, "nvidia_driver_version": "580.10"} for name in ("a", "b", "c")}
    hosts["c"] = {"tdr_delay": 10, "nvidia_driver_version": "570", "ansible_host": "c.example.org"}
    files = inventory_files(hosts, {"a": ["lab"], "b": ["lab"], "c": ["ungrouped"]})
    assert files["group_vars/all.yml"] == "---\ndebuglab_snapshot_format: 1\ntdr_delay: 10\n"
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
    for name, (variables, _) in hosts.items():
        read = VariableManager(loader, inventory).get_vars(host=inventory.get_host(name))
        assert {key: Templar(loader).template(read[key]) for key in "xy" if key in read} == variables
