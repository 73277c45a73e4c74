"""What could not be observed never starts a removal: each probe fails in turn, on hosts that debuglab has set up."""

import json
import re
from contextlib import suppress

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.records import ACCESS, record_text
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host, Unobserved
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import ROLES, judge, plan_for
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.scope import for_host

from tests.hosts import FIXTURES, not_ok
from tests.linux_hosts import only, server

SAVED = [
    "format-1/debug_host/original",
    "of-e2e356b/clean/apt",
    "of-e2e356b/clean/dnf",
    "of-e2e356b/server/server",
]
HOSTS = {
    name: load_survey((FIXTURES / name).parent, (FIXTURES / name).name)
    for name in [*SAVED, "of-e2e356b/windows/pc"]
}
FAILED = {"error": "it did not answer"}


def removals(part, key=""):
    """Each thing that a plan deletes, uninstalls, or puts back."""
    if isinstance(part, dict) and part.get("state") == "absent":
        return {json.dumps(part)}
    if re.search("remov|last_record|former", key):
        return {f"{key} {json.dumps(each)}" for each in (part if isinstance(part, list) else [part]) if each}
    items = (
        part.items()
        if isinstance(part, dict)
        else ((key, each) for each in part)
        if isinstance(part, list)
        else ()
    )
    return {found for name, value in items for found in removals(value, name)}


def planned_removals(desired, survey):
    """Every role is planned, because any drift, or a user's own playbook, may make it run."""
    host, found = Host(survey), set()
    with suppress(Unobserved):
        desired = for_host(desired, host)
        obstacles = judge(desired, host, ROLES).obstacles
        for role in (role for role in ROLES if desired.manages(role) and role not in obstacles):
            with suppress(Unobserved, UserError):
                found |= removals(plan_for(role, desired, host), role)
    return found


@pytest.mark.parametrize("name", HOSTS)
def test_a_probe_that_fails_starts_no_removal(name):
    desired, host = HOSTS[name]
    usual = planned_removals(desired, host.survey)
    new = {
        probe: planned_removals(desired, {**host.survey, probe: FAILED}) - usual
        for probe in host.survey.keys() - {"family", "link"}
    }
    assert {probe: found for probe, found in new.items() if found} == {}


def test_an_account_that_is_not_found_starts_no_removal_and_one_that_is_no_longer_named_does():
    desired, host = HOSTS["of-e2e356b/windows/pc"]
    first, *others = host.survey["users"]
    assert planned_removals(desired, {**host.survey, "users": [{"name": first["name"]}, *others]}) == set()
    assert planned_removals(desired, {**host.survey, "users": others})


def test_a_linux_user_who_is_not_found_stays_in_the_undo_record():
    record = {ACCESS.path: {"text": record_text({"users": ["alice"]})}}
    host = server(debugger_users={"users": {"alice": None}}, files=record)
    absent = only("debug_access", debug_access_state="absent")
    assert not removals(plan_for("debug_access", absent, host))
    assert not_ok(absent, host)["access.restored"].status == "unknown"
