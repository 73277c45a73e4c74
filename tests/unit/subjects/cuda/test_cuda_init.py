"""Whether CUDA starts, for answers that a test host can't give."""

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.baseline import Baseline
from ansible_collections.debuglab.cuda.plugins.plugin_utils.stored.survey_format_1 import converted_probes
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge

from tests.fleets import entry
from tests.hosts import UUID, not_ok, smi, system
from tests.linux_hosts import server, wanted

STARTS = {
    "tried": True,
    "user": "nobody",
    "rc": 0,
    "code": 0,
    "devices": [UUID[4:].replace("-", "")],
    "timeout": 20,
}
PROHIBITED = ("<compute_mode>Default", "<compute_mode>Prohibited")


def judged(answer, *edits, waived=(), probes=None, **variables):
    waivers = [{"check": id, "reason": "known", "until": "2999-01-01"} for id in waived]
    host = entry(
        *edits, probes={"cuda_init": answer, **(probes or {})}, debuglab_waivers=waivers, **variables
    )
    return host, next((finding for finding in host["findings"] if finding["id"] == "driver.cuda_init"), None)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"error": "no answer in 23 s"}, "no answer in 23 s"),
        (STARTS | {"rc": None, "code": None}, "cuInit gave no answer in 20 s"),
        (STARTS | {"rc": None, "code": None, "began": False}, "the login shell of nobody gave no answer"),
        (STARTS | {"rc": 127, "code": None, "began": False}, "the login shell of nobody exited with 127"),
        (STARTS | {"rc": -11}, "crashes for nobody with signal 11"),
        (STARTS | {"devices": []}, "GPU 0: CUDA does not give it to nobody"),
    ],
)
def test_no_answer_fails_as_a_no_does_and_only_its_own_waiver_covers_it(answer, said):
    host, finding = judged(answer)
    assert (host["reason"], finding["status"]) == ("CUDA does not work (driver.cuda_init)", "blocked")
    assert said in finding["found"]
    assert judged(answer, waived=["driver.cuda_init"])[0]["verdict"] == "conforms"


def test_a_waiver_of_a_silent_nvidia_smi_does_not_cover_cuda():
    dead = {"answer": STARTS | {"code": 803}, "probes": {"nvidia_smi": smi(rc=18, output="")}}
    assert judged(**dead)[1] is None
    assert judged(**dead, waived=["driver.responds"])[1]["status"] == "blocked"


@pytest.mark.parametrize(("mode", "status"), [(None, "blocked"), ("prohibited", "ok")])
def test_a_gpu_that_allows_no_context_is_a_fault_unless_the_inventory_asks_for_that(mode, status):
    asked = {"gpu_mode_managed": True, "gpu_mode_compute_mode": mode, "nsight_managed": False}
    assert judged(STARTS, PROHIBITED, **asked)[1]["status"] == status


def test_on_a_node_of_the_operator_it_says_that_it_cannot_ask():
    host, finding = judged({"tried": False}, probes={"system": system(has_gpu_operator=True)})
    assert (finding["status"], "doubt" in finding) == ("unknown", False) and "Operator" in finding["found"]
    assert host["reason"] == "not observed (driver.cuda_init)"


@pytest.mark.parametrize(
    ("output", "found"),
    [
        ("returned 0 CUDA_SUCCESS", "cuInit succeeds"),
        ("returned 999 X", "cuInit returned 999 (X) for nobody"),
    ],
)
def test_the_answer_in_a_released_survey(output, found):
    released = {"cuda_init": {"tried": True, "user": "nobody", "rc": 0, "output": output, "timeout": 20}}
    assert judged(converted_probes(released)["cuda_init"])[1]["found"] == found


def test_a_login_that_hid_the_gpus_before_a_change_is_reported_and_not_blamed_on_it():
    hidden = STARTS | {"code": 100, "variables": ["CUDA_VISIBLE_DEVICES"], "starts_without_login": True}
    asked, before = wanted(nvidia_driver_version="570"), server(cuda_init=hidden)
    baseline = Baseline.of(asked, before, judge(asked, before).findings)
    finding = not_ok(asked, before)["driver.cuda_init"]
    assert finding.status == "blocked" and "The login shell sets CUDA_VISIBLE_DEVICES" in finding.why
    assert baseline.cuda_started and not list(
        baseline.regressions(wanted(), before, judge(wanted(), before).findings)
    )
