import json
from pathlib import Path

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.smi import condense, parse_smi
from hypothesis import given
from hypothesis import strategies as st

from debuglab.doctor.host_state.reading import examine_xml
from tests.hosts import H100, UUID, job, smi

SAMPLES = Path(__file__).parents[4] / "shared/samples/nvidia-smi"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.exists() else {}


def gpu(*edits):
    return parse_smi(smi(*edits)["output"]).gpus[0]


def test_the_h100():
    parsed = parse_smi(H100)
    (card,) = parsed.gpus
    assert (str(parsed.driver_version), str(parsed.cuda_version)) == ("580.178.04", "13.0")
    assert (card.uuid, card.device_id, card.generation.name) == (UUID, 0x2330, "Hopper")
    assert (card.ecc.current, card.mig.current, card.driver_model.current) == (True, False, None)
    assert (card.compute_mode, card.display_active, card.processes) == ("default", False, ())
    assert (card.health.uncorrectable_errors, card.health.link_width) == (0, 16)


@pytest.mark.parametrize("name", EXPECTED)
def test_public_samples(name):
    assert examine_xml(SAMPLES / name).details == EXPECTED[name]
    text = (SAMPLES / name).read_text()
    assert parse_smi(condense(text)) == parse_smi(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dump_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "dump.xml").write_bytes(H100.replace("\n", "\r\n").encode(encoding))
    assert examine_xml(tmp_path / "dump.xml").details["driver_version"] == "580.178.04"


def test_versions_are_read_past_a_deprecation_notice_and_under_their_new_names():
    old = "<driver_version>580.178.04</driver_version>"
    assert str(parse_smi(H100.replace(".04<", ".04 [Deprecated]<")).driver_version) == "580.178.04"
    assert str(parse_smi(H100.replace(old, "<kmd_version>615.10</kmd_version>")).driver_version) == "615.10"


def test_a_jobs_arguments_are_dropped_because_they_can_be_secret():
    assert "hunter2" not in condense(smi(job("/usr/bin/python train.py --token hunter2"))["output"])
    assert gpu(job(r"C:\Program Files\My App\sim.exe --key x")).processes[0].name == "sim.exe"


def test_a_desktops_windows_are_no_jobs():
    wddm = ("<current_dm>N/A", "<current_dm>WDDM")
    assert not gpu(job(kind="G")).jobs
    assert not gpu(job(kind="C+G"), wddm).jobs
    assert gpu(job(kind="C+G")).jobs


def test_warnings_around_the_xml_do_no_harm():
    assert parse_smi(condense(f"WARNING: infoROM is corrupted\n{H100}\nWARNING: again")) == parse_smi(H100)


@given(st.integers(0, len(H100)), st.integers(0, 200), st.text(max_size=12))
def test_damaged_output_is_parsed_or_refused(start, length, inserted):
    try:
        parsed = parse_smi(condense(H100[:start] + inserted + H100[start + length :]))
    except UserError as error:
        assert "nvidia-smi -q -x" in str(error)
    else:
        assert len(parsed.gpus) <= 1
