"""The roles' tasks and files must agree with the Python that plans for them."""

import re
import shlex
from typing import get_args, get_type_hints, is_typeddict

import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.access import group
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.containers import cdi
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.firewall import linux as firewall
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import BY_ROLE

from tests.playbooks import ROOT

PLANS = [(role, system) for role, subject in BY_ROLE.items() for system in subject.systems]


def typed_dict_in(hint):
    return next((each for each in (hint, *get_args(hint)) if is_typeddict(each)), None)


def commands(tasks):
    for task in tasks:
        yield from commands(task.get("block", ()))
        for module in ("ansible.builtin.command", "ansible.windows.win_command"):
            if module in task:
                yield task[module]["argv"]


def commands_of(role, system):
    files = sorted(ROOT.glob(f"roles/{role}/tasks/{system}*.yml"))
    return [argv for file in files for argv in commands(yaml.safe_load(file.read_text()))]


@pytest.mark.parametrize(("role", "system"), PLANS)
def test_tasks_read_every_key_of_the_plan_and_no_other(role, system):
    plan = typed_dict_in(get_type_hints(BY_ROLE[role].plans[system])["return"])
    text = "".join(file.read_text() for file in ROOT.glob(f"roles/{role}/tasks/{system}*.yml"))
    paths = [path.split(".") for path in re.findall(rf"__{role}_\w+\.([\w.]+)", text)]
    paths = [path for path in paths if path[0] not in ("system", "results", "rc")]
    assert {path[0] for path in paths} == get_type_hints(plan).keys()
    for first, *rest in paths:
        if rest and (inner := typed_dict_in(get_type_hints(plan)[first])):
            assert rest[0] in get_type_hints(inner)
    assert (ROOT / re.search(r"# The plan comes from (\S+)\.", text)[1]).is_file()


@pytest.mark.parametrize(("role", "system"), PLANS)
def test_a_task_shows_its_command(role, system):
    assert not [
        argv for argv in commands_of(role, system) if isinstance(argv, str) and "['sysctl'" not in argv
    ]


@pytest.mark.parametrize("unit", [group.SERVICE, cdi.SERVICE], ids=lambda unit: unit.name)
def test_a_boot_runs_the_same_command_as_the_role(unit):
    assert shlex.split(re.search(r"ExecStart=(.*)", unit.text)[1]) in commands_of(unit.role, "linux")


def test_the_units_name_the_files_that_the_plans_write():
    assert f"{group.PROGRAM} {group.SETTINGS}" in group.SERVICE.text and cdi.SPEC in cdi.SERVICE.text
    assert firewall.BLOCK_FILE in firewall.SERVICE.text and firewall.OPEN_FILE in firewall.SERVICE.text
