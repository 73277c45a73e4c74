import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.tables import generations, load_table
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions.compatibility import limits_of

from tests.hosts import KEPLER, desired, folder, host, not_ok, smi, toolkit

PASCAL = ("233010DE", "1B8010DE")
DRIVER_620 = (("580.178.04", "620.70.06"), ("<cuda_version>13.0", "<cuda_version>13.5"))
DRIVER_535 = (("580.178.04", "535.54.03"), ("<cuda_version>13.0", "<cuda_version>12.2"))


@pytest.mark.parametrize(
    ("edits", "newest"),
    [
        ((), "13.0"),
        (DRIVER_620, "13.5"),
        ((PASCAL,), "12.9"),
        (DRIVER_535, "12.2"),
        ((KEPLER, *DRIVER_535), "11.8"),
    ],
)
def test_the_newest_toolkit_that_the_host_can_run(edits, newest):
    assert str(limits_of(desired(), host(nvidia_smi=smi(*edits))).fitting()[0]) == newest


@pytest.mark.parametrize(
    ("version", "edits", "found", "remedy"),
    [
        (
            "13.0",
            DRIVER_535,
            "runs CUDA up to 12.2",
            'cuda_toolkit_version: "12.2", or upgrade to driver 580',
        ),
        ("13.0", [PASCAL], "Pascal GPU needs CUDA 8.0 to 12.9", 'cuda_toolkit_version: "12.9".'),
        ("11.4", [], "Hopper GPU needs CUDA 11.8 or newer", '"13.0"'),
        ("12.7", [], "no public CUDA 12.7", "12.8"),
        ("13", DRIVER_535, "CUDA 13", '"12.2"'),
    ],
)
def test_an_impossible_toolkit_is_refused_with_one_that_would_work(version, edits, found, remedy):
    wanted = desired(cuda_toolkit_source="conda", cuda_toolkit_version=version)
    surveyed = host(nvidia_smi=smi(*edits), conda_folder=folder(tools={}, state="absent", cuda=""))
    judgement = judge(wanted, surveyed, ["cuda_toolkit", "nsight"])
    finding = not_ok(wanted, surveyed)["toolkit.compatible"]
    assert judgement.refused and not judgement.repairs
    assert found in finding.found and remedy in finding.remedy


@pytest.mark.parametrize(
    ("release", "edits"), [("12.9", DRIVER_535), ("14.2", [("580.178", "700.1"), ("n>13.0", "n>14.2")])]
)
def test_what_the_tables_cannot_vouch_for_is_unknown_and_not_refused(release, edits):
    surveyed = host(nvidia_smi=smi(*edits), toolkits=[toolkit(release)])
    assert not_ok(desired(), surveyed)["toolkit.compatible"].status == "unknown"


def test_every_table_row_has_a_source_and_no_pci_id_has_two_generations():
    for name in ("toolkits", "generations"):
        table = load_table(name)
        for row in table[name]:
            sources = [row["source"]] if isinstance(row["source"], str) else row["source"]
            assert sources and set(sources) <= set(table["sources"])
    ids = [id for generation in generations() for ids in generation.pci_ids for id in ids]
    assert len(ids) == len(set(ids))
