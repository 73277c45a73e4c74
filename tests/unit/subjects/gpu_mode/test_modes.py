import json

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.unit_text import unit_evidence
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.gpu_mode import boot
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge, plan_for

from tests.hosts import UUID, job, not_ok, smi
from tests.linux_hosts import (
    only,
    problems,
    server,
)
from tests.windows_hosts import Pc

ECC_OFF = ("<current_ecc>Enabled", "<current_ecc>Disabled"), ("<pending_ecc>Enabled", "<pending_ecc>Disabled")


def test_ecc_is_drift_then_pending_then_right():
    desired = only("gpu_mode", gpu_mode_ecc=False)
    statuses = [
        not_ok(desired, server(nvidia_smi=smi(*edits))).get("gpu.ecc") for edits in ((), ECC_OFF[1:], ECC_OFF)
    ]
    assert [finding and finding.status for finding in statuses] == ["drift", "pending", None]


def test_the_modes_that_were_found_are_recorded_once_and_put_back():
    plan = plan_for("gpu_mode", only("gpu_mode", gpu_mode_ecc=False), server())
    record = plan["files"]["texts"][0]
    assert json.loads(record["text"])["gpus"][UUID]["ecc"] is True
    changed = server(nvidia_smi=smi(*ECC_OFF), files={record["path"]: {"text": record["text"], "written": 1}})
    assert plan_for("gpu_mode", only("gpu_mode", gpu_mode_state="absent"), changed)["gpus"][0]["ecc"] is True


@pytest.mark.parametrize(
    ("selector", "is_refused"),
    [("3", True), ("53:00.1", True), ("0000:99:00.0", True), ("RTX 4090", False), ("00:06.0", False)],
)
def test_a_particular_gpu_must_be_there_and_a_name_need_not(selector, is_refused):
    desired = only("gpu_mode", gpu_mode_gpus=[{"gpus": [selector], "ecc": True}])
    assert ("gpu.chosen" in problems(desired, server())) == is_refused


def test_ecc_on_a_card_without_it_is_refused():
    host = server(nvidia_smi=smi(("_ecc>Enabled", "_ecc>N/A")))
    assert judge(only("gpu_mode", gpu_mode_ecc=True), host, ["gpu_mode"]).refused
    assert "gpu.modes_possible" not in problems(only("gpu_mode", gpu_mode_ecc=False), host)


def test_a_gpu_that_is_not_there_is_refused_on_windows_too():
    assert Pc().problems(gpu_mode_gpus=[{"gpus": ["7"], "ecc": True}])["gpu.chosen"].status == "blocked"


DEBIANS = "[Service]\nExecStart=/usr/bin/nvidia-persistenced --user nvpd\n"
UBUNTUS = "[Service]\nExecStart=/usr/bin/nvidia-persistenced \\\n --no-persistence-mode\n"
OVERRIDE = {"override.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/nvidia-persistenced\n"}


@pytest.mark.parametrize(
    ("daemon", "variables", "needs_service"),
    [
        ({}, {}, False),
        ({}, {"gpu_mode_ecc": True, "gpu_mode_compute_mode": "default"}, False),
        ({"enabled": "static", "text": UBUNTUS, "drop_ins": OVERRIDE}, {}, False),
        ({"enabled": "static", "text": UBUNTUS}, {}, True),
        ({"enabled": "disabled"}, {}, True),
        ({"active": False}, {}, True),
        ({"text": "[Service]\nExecStart=/usr/bin/nvidia-persistenced $OPTIONS\n"}, {}, True),
        ({}, {"gpu_mode_compute_mode": "exclusive_process"}, True),
        ({}, {"gpu_mode_persistence": False}, True),
    ],
)
def test_our_service_is_needed_only_where_a_boot_would_lose_a_mode(daemon, variables, needs_service):
    unit = {"enabled": "enabled", "active": True, "drop_ins": {}, "text": DEBIANS} | daemon
    unit |= unit_evidence(unit.pop("text"), unit.pop("drop_ins"))
    desired, host = only("gpu_mode", **variables), server(units={boot.PERSISTENCED.name: unit})
    assert ("gpu.modes_at_boot" in problems(desired, host)) == needs_service
    assert bool(plan_for("gpu_mode", desired, host)["files"]) == needs_service


def with_service(rules=None, program=None, edited=100, **variables):
    found = {
        path: {"text": content, "written": 1} if isinstance(content, str) else {"link": content.target}
        for path, content in boot.boot_files(only("gpu_mode", **variables), server()).items()
    }
    for ending, text in ((".json", rules), (".py", program)):
        found |= {path: {"text": text, "written": edited} for path in found if path.endswith(ending) and text}
    return server(files=found)


@pytest.mark.parametrize(
    ("host", "is_drift"),
    [
        (with_service(), False),
        (with_service(rules='{"format": 1, "rules": [{"gpus": ["H100"], "persistence": true}]}'), False),
        (with_service(rules='{"format": 1, "rules": [{"gpus": ["A100"], "persistence": true}]}'), True),
        (with_service(rules='{"format": 1, "rules": [3]}'), True),
        (with_service(program="print()"), True),
        (with_service(program="# of another release", edited=1), False),
        (with_service(program="# of another release", edited=1, gpu_mode_persistence=False), True),
        (with_service(gpu_mode_ecc=False), True),
    ],
    ids=[
        "ours",
        "same-effect",
        "other-gpu",
        "damaged",
        "program-edited",
        "older-and-works",
        "older-with-other-rules",
        "no-longer-asked",
    ],
)
def test_the_service_is_judged_by_the_modes_that_it_would_set(host, is_drift):
    assert ("gpu.modes_at_boot" in problems(only("gpu_mode"), host)) == is_drift


def test_a_busy_gpu_keeps_its_modes():
    judgement = judge(
        only("gpu_mode", gpu_mode_ecc=False),
        server(nvidia_smi=smi(job(), processes=[{"pid": 4242, "name": "", "user": "alice"}])),
        ["gpu_mode"],
    )
    assert "python (pid 4242, alice)" in judgement.obstacles["gpu_mode"][0].found
