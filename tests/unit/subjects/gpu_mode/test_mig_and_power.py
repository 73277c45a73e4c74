import re
from pathlib import Path

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.gpu_modes import arrange, asked_layout
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.smi import Power, condense, parse_smi
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.forecast import forecast
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.situation import Situation
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.fleet.checks import peer_findings
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.gpu_mode import mig, modes
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import (
    judge,
    plan_for,
    survey_request,
)

from tests.hosts import H100, UUID, activity, smi
from tests.linux_hosts import only, problems, server

SAMPLES = Path(__file__).parents[5] / "shared/samples/nvidia-smi"
_LIMITS = re.search(r"<current_power_limit>700.*\s*<requested_power_limit>700", H100)[0]
CAPPED = (_LIMITS, _LIMITS.replace("700", "500"))


def divided(*profiles, edits=(), instances="", **probes):
    devices = "<mig_device></mig_device>" * len(profiles)
    xml = re.sub(r"(?s)<mig_devices>.*?</mig_devices>", f"<mig_devices>{devices}</mig_devices>", H100)
    listing = f"GPU 0: NVIDIA H100 80GB HBM3 (UUID: {UUID})\n" + "".join(
        f"  MIG {name:11} Device  {n}: (UUID: MIG-{n})\n" for n, name in enumerate(profiles)
    )
    found = smi(("_mig>Disabled", "_mig>Enabled"), *edits, xml=xml)
    return server(nvidia_smi=found, mig={"listing": listing, "instances": instances}, **probes)


@pytest.mark.parametrize(
    ("name", "power", "mode", "devices"),
    [
        ("a100-mig-v12", (500, 500, 100, 500), True, 4),
        ("gb200-x4-v13", (1200, 1200, 200, 1200), False, 0),
        ("h100-x8-v13", (700, 700, 200, 700), False, 0),
        ("gtx1080-x2-v11", (216, 200, 100, 216), None, 0),
        ("grid-k520-v7", (125, 125, 85, 130), None, 0),
        ("win-wddm-rtx3080-v12", (336, 320, 100, 336), None, 0),
        ("win-wddm-gtx1050-v10", (), None, 0),
        ("gt730-v9", (), None, 0),
    ],
)
def test_real_cards_fields_are_read(name, power, mode, devices):
    if not SAMPLES.is_dir():
        pytest.skip("needs the public samples")
    gpu = parse_smi(condense((SAMPLES / f"{name}.xml").read_text())).gpus[0]
    assert (gpu.power, gpu.mig.current, gpu.mig_devices) == (Power(*power), mode, devices)


@pytest.mark.parametrize(
    ("current", "requested", "limit"), [(500, 500, 500), (500, 700, 700), (700, 200, 700)]
)
def test_the_limit_is_the_request_unless_that_is_not_in_force(current, requested, limit):
    xml = H100.replace(_LIMITS, _LIMITS.replace("700", "{}").format(current, requested))
    assert parse_smi(condense(xml)).gpus[0].power.limit == limit


def test_instances_are_placed_where_all_of_them_fit():
    offered = mig.offered(server(), server().gpus[0])
    layout = asked_layout(["2g.20gb", "3g.40gb", "2g.20gb"])
    assert arrange(layout, offered) == ["3g.40gb:4", "2g.20gb:0", "2g.20gb:2"]


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"gpu_mode_mig": ["3g.20gb"]}, "no MIG profile 3g.20gb, but 1g.10gb"),
        ({"gpu_mode_mig": ["1g.10gb"] * 8}, "at most 7 of 1g.10gb"),
        ({"gpu_mode_mig": ["3g.40gb", "3g.40gb", "1g.10gb"]}, "do not fit"),
        ({"gpu_mode_mig": ["2g.48gb+me.all", "1g.24gb+me.all"]}, "each take all of its media engines"),
        *(({"gpu_mode_mig": value}, "list of profiles") for value in (True, [], [9], {"3g.40gb": 2}, "a; b")),
        ({"gpu_mode_power_limit": 150}, "from 200 to 700 W"),
        ({"gpu_mode_power_limit": 500, "gpu_mode_persistence": False}, "without persistence"),
    ],
)
def test_what_the_card_does_not_offer_is_refused_before_any_change(variables, reason):
    desired = only("gpu_mode", **variables)
    assert reason in problems(desired, server())["gpu.modes_possible"].found
    assert judge(desired, server(), ["gpu_mode"]).refused


def test_the_cards_own_list_comes_before_the_table():
    said = {
        "profiles": "|   0  MIG 1g.12gb       19     7/7        10.75      No     16     1     0   |",
        "placements": "GPU  0 Profile ID 19 Placements: {0,1,2,3,4,5,6}:1",
    }
    found = problems(only("gpu_mode", gpu_mode_mig=["1g.10gb"]), server(mig_offers=said))
    assert found["gpu.modes_possible"].found.endswith("but 1g.12gb")


@pytest.mark.parametrize(
    ("asked", "host", "status"),
    [
        ("3G.40GB, 4g.40gb", divided("4g.40gb", "3g.40gb"), None),
        (["3g.40gb"], divided("3g.40gb", "3g.40gb"), "drift"),
        (["3g.40gb"], divided(), "drift"),
        (["3g.40gb"], server(nvidia_smi=smi(("<pending_mig>Disabled", "<pending_mig>Enabled"))), "pending"),
        (["1g.10gb+me"], divided("1g.10gb", instances="|   0  MIG 1g.10gb+me   20   7   0:1 |"), None),
        ("false", divided("7g.80gb"), "drift"),
        (False, server(nvidia_smi=smi(("_mig>Disabled", "_mig>N/A"))), None),
    ],
)
def test_the_layout_is_judged(asked, host, status):
    finding = problems(only("gpu_mode", gpu_mode_mig=asked), host).get("gpu.mig")
    assert (finding and finding.status) == status


def test_shared_instances_and_containers_keep_a_layout_as_it_is():
    desired = only("gpu_mode", gpu_mode_mig=["7g.80gb"])
    in_use = activity(gpu_containers=[{"name": "jupyter", "pid": 7, "user": "alice"}])
    for host, id in (
        (divided("1c.3g.40gb"), "gpu.mig_owner"),
        (server(mig_offers={"profiles": "", "placements": "", "manager_runs": True}), "gpu.mig_owner"),
        (divided("3g.40gb", activity=in_use), "gpu.mig_unused"),
    ):
        assert [finding.id for finding in judge(desired, host, ["gpu_mode"]).obstacles["gpu_mode"]] == [id]


@pytest.mark.parametrize(
    ("scheduler", "said"), [("slurm", ["gres.conf"]), ("kubernetes", ["device plugin"]), ("none", [])]
)
def test_the_plan_says_when_the_scheduler_has_to_follow(scheduler, said):
    desired = only("gpu_mode", gpu_mode_mig=["7g.80gb"], debuglab_scheduler=scheduler)
    changes = str(forecast(Situation(desired, server(), ["gpu_mode"], None))["changes"])
    assert re.findall("gres.conf|device plugin", changes) == said


def test_a_snapshot_has_what_departs_from_the_cards_defaults_and_asks_for_no_change():
    host = divided("3g.40gb", "4g.40gb", edits=[CAPPED])
    found = modes.describe(only("gpu_mode"), host, {})
    assert (found["gpu_mode_mig"], found["gpu_mode_power_limit"]) == (["4g.40gb", "3g.40gb"], 500)
    del found["gpu_mode_managed"]
    assert plan_for("gpu_mode", only("gpu_mode", **found), host)["gpus"] == []
    assert (
        not {"gpu_mode_mig", "gpu_mode_power_limit"} & modes.describe(only("gpu_mode"), server(), {}).keys()
    )


def test_the_odd_one_out_is_named_unless_the_inventory_asks_for_it():
    def odd(**variables):
        surveys = {"a": server(), "b": server(), "c": server(), "d": divided("7g.80gb", edits=[CAPPED])}
        desired = only("gpu_mode", **variables)
        entries = {name: entry_of(desired, host, []) | {"groups": ["all"]} for name, host in surveys.items()}
        return {
            (name, f.found.partition("HBM3 ")[2]) for name, f in peer_findings(entries) if f.status != "ok"
        }

    assert odd() == {("d", "MIG 7g.80gb"), ("d", "power limit 500 W")}
    assert odd(gpu_mode_power_limit=500) == {("d", "MIG 7g.80gb")}


def test_only_a_host_that_is_given_a_layout_is_asked_for_its_profiles():
    assert "mig_offers" in survey_request(only("gpu_mode"), "linux")[1]["skip"]
    assert "mig_offers" not in survey_request(only("gpu_mode", gpu_mode_mig="7g.80gb"), "linux")[1]["skip"]
