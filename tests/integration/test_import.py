"""Our playbooks inside a site's playbook, on this machine. Nothing is managed, so nothing changes."""

import re
import sys

import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.tags import TAGS

from tests.playbooks import play

NOTHING = {"cuda_toolkit_managed": False, "nsight_managed": False, "verify_proof": "never"}


def site(tmp_path, playbook="provision", **keywords):
    file = tmp_path / "site.yml"
    file.write_text(
        yaml.safe_dump([{"import_playbook": f"debuglab.cuda.{playbook}", "tags": ["gpu"], **keywords}])
    )
    return file


def inventory(tmp_path, **variables):
    hosts = {
        name: {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        for name in ("a", "b")
    }
    groups = {"children": {"chosen": {"hosts": {"b": None}}}}
    (tmp_path / "hosts.yml").write_text(
        yaml.safe_dump({"all": {"hosts": hosts, "vars": variables, **groups}})
    )
    return "-i", tmp_path / "hosts.yml"


@pytest.mark.parametrize(("playbook", "tags"), [("provision", TAGS), ("audit", ())])
def test_list_tags_shows_the_tags_that_choose_something(tmp_path, playbook, tags):
    listed = re.findall(
        r"TASK TAGS: \[(.*)\]", play(site(tmp_path, playbook), tmp_path, "--list-tags").output
    )
    assert listed and all(set(line.split(", ")) == {"debuglab", "gpu", *tags} for line in listed)


@pytest.mark.parametrize("playbook", ["provision", "audit"])
def test_another_tag_runs_none_of_it(tmp_path, playbook):
    played = play(site(tmp_path, playbook), tmp_path, "--tags", "base", **NOTHING)
    assert played.rc == 0 and not played.reports.exists()


def test_one_of_our_tags_runs_a_whole_audit(tmp_path):
    assert play("audit.yml", tmp_path, "--tags", "gpu_mode", **NOTHING).verdict() == "conforms"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--tags", "nvidia-driver"], "did you mean nvidia_driver"),
        (["-e", "debuglab_profile="], "debuglab_profile= is empty"),
        (["-e", "debuglab_reboot="], "debuglab_reboot= is empty"),
    ],
)
def test_a_command_line_that_would_do_the_wrong_thing_is_refused(tmp_path, arguments, said):
    played = play("provision.yml", tmp_path, *arguments, **NOTHING)
    assert played.rc != 0 and said in played.output


def test_debuglab_hosts_chooses_the_hosts_and_an_unknown_variable_gets_a_warning(tmp_path):
    chosen = site(tmp_path, "audit", vars={"debuglab_hosts": "chosen"})
    played = play(chosen, tmp_path, *inventory(tmp_path, nvidia_driver_min_version="580"), **NOTHING)
    assert played.rc == 0 and list(played.report["hosts"]) == ["b"]
    assert "nvidia_driver_min_version is not a variable of debuglab" in played.output


def test_debuglab_hosts_in_the_inventory_is_refused(tmp_path):
    played = play("audit.yml", tmp_path, *inventory(tmp_path, debuglab_hosts="chosen"), **NOTHING)
    assert "has no effect in the inventory" in played.not_ok("a")["inventory.variables"]["found"]
