import re

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.tables import load_table
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.windows.programs import (
    parse_compiler_range,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions import (
    releases,
    toolkit_releases,
)

from tests.windows_hosts import ALONE, PASCAL, UNPINNED, Pc


@pytest.mark.parametrize("table", ["windows_toolkits", "visual_studio", "nsight_vse"])
def test_every_row_of_the_tables_names_a_source(table):
    data = dict(load_table(table))
    sources = data.pop("sources")
    rows = [
        row
        for rows in data.values()
        if not isinstance(rows, str)
        for row in (rows if isinstance(rows, list) else rows.values())
    ]
    assert rows and all(row["source"] and set(row["source"]) <= sources.keys() for row in rows)


def test_every_installer_belongs_to_a_known_toolkit_with_its_nsight():
    for row in releases.toolkit_installers():
        assert row.version.release in [release.version for release in toolkit_releases()]
        assert (
            releases.bundled_nsight(row.version)
            and f"/{row.version}/local_installers/cuda_{row.version}_" in row.url
        )
        assert row.sha256 is None or re.fullmatch("[0-9a-f]{64}", row.sha256)


@pytest.mark.parametrize(
    ("line", "taken"),
    [
        ("#if _MSC_VER < 1910 || _MSC_VER >= 1950", range(1910, 1950)),
        ("#if _MSC_VER < 1600 || _MSC_VER > 1913", range(1600, 1914)),
        ("#if _MSC_VER >= 1500\n#if _MSC_VER<1700||_MSC_VER>=1930", range(1700, 1930)),
        ("#if _MSC_VER >= 1500", None),
    ],
)
def test_the_compilers_that_a_header_takes(line, taken):
    assert parse_compiler_range(line) == taken


def test_an_installed_toolkits_header_outranks_the_table():
    refusal = Pc(("_MSC_VER >= 1950", "_MSC_VER >= 1940")).refusal()
    assert refusal.found.startswith("CUDA 12.9 takes _MSC_VER 1910 to 1939")


@pytest.mark.parametrize(
    ("edits", "variables", "chosen"),
    [
        ((), ALONE, "CUDA 13.0, Visual Studio 2022, Nsight VSE 2025.3"),
        ((), {}, "CUDA 12.9, Visual Studio 2022, Nsight VSE 2025.2"),
        ((), ALONE | {"debuglab_target_only": True}, "CUDA 12.9, Visual Studio 2022, Nsight VSE 2025.2"),
        (
            PASCAL,
            ALONE | {"nvidia_driver_version": "576.57"},
            "CUDA 12.9, Visual Studio 2022, Nsight VSE 2025.2",
        ),
        ((), ALONE | {"cuda_toolkit_version": "12.1"}, "CUDA 12.1, Visual Studio 2019, Nsight VSE 2023.1"),
        (
            (),
            ALONE | {"nvidia_driver_version": "616.92", "visual_studio_version": 2019},
            "CUDA 13.1, Visual Studio 2019, Nsight VSE 2025.4",
        ),
    ],
)
def test_what_is_left_unset_is_the_newest_that_works(edits, variables, chosen):
    (finding,) = Pc.bare(*edits).findings("windows.versions", **UNPINNED | variables)
    assert (finding.status, finding.found) == ("ok", chosen)


@pytest.mark.parametrize(
    ("variables", "found", "remedy"),
    [
        (
            {"cuda_toolkit_version": "12.1", "visual_studio_version": 2022},
            "takes _MSC_VER 1910 to 1939",
            '"12.9"',
        ),
        (
            {"cuda_toolkit_version": "12.9", "visual_studio_version": 2026},
            "2026 has a newer one",
            "visual_studio_version: 2022",
        ),
        (
            UNPINNED | {"cuda_toolkit_version": "13.0"},
            "2025.3 debugs only on its own machine",
            "Nsight VSE 2025.2",
        ),
        ({"cuda_toolkit_version": "12.1"}, "no public download", "visual_studio_installer"),
        ({"cuda_toolkit_components": ["cubals"]}, "did you mean cublas?", "cuda_toolkit_components"),
        ({"cuda_toolkit_components": ["tileiras"]}, "CUDA 12.9 has no tileiras", "cuda_toolkit_components"),
        ({"cuda_toolkit_components": ["Display.Driver"]}, "has no display.driver", "cuda_toolkit_components"),
        ({"cuda_toolkit_version": "12.9.0"}, "none is known for CUDA 12.9.0", "12.9.1"),
        (
            {"cuda_toolkit_version": None, "cuda_toolkit_installer": "cuda.exe"},
            "without its release",
            "cuda_toolkit_version",
        ),
        (
            {"nvidia_driver_version": "576"},
            "no installer is named",
            "nvidia_driver_version to an exact version",
        ),
        (
            {"nvidia_driver_checksum": "d41d8cd98f00b204e9800998ecf8427e"},
            "not 64 hexadecimal digits",
            "Get-FileHash",
        ),
        ({"nsight_vse_version": "2024.3"}, "CUDA 12.9 comes with 2025.2", "nsight_vse_installer"),
        ({"debuglab_profile": "local"}, "windows on AMD64", "packages or existing"),
    ],
)
def test_an_impossible_request_is_refused_before_any_change(variables, found, remedy):
    refusal = Pc.bare().refusal(**variables)
    assert found in refusal.found and remedy in refusal.remedy


def test_a_version_of_nsight_vse_is_refused_unless_nsight_tools_has_vse():
    refusal = Pc.bare().refusal(nsight_vse_version="2025.2", nsight_tools=["ncu"])
    assert refusal.found == "nsight_vse_version has no effect without vse in nsight_tools"
    for tools in ({"nsight_tools": ["vse", "ncu"]}, {}):
        assert "inventory.applied" not in Pc.bare().problems(nsight_vse_version="2025.2", **tools)
