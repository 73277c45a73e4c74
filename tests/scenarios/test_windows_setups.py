"""Other Windows hosts than the Molecule scenario's."""

import yaml

from tests.windows_standin.classroom import HOST, only
from tests.windows_standin.fixtures import needs_pwsh, problems
from tests.windows_standin.machine import MONITOR_OPTIONS

pytestmark = needs_pwsh
SOFTWARE = only("visual_studio", "nvidia_driver", "cuda_toolkit", "nsight", "debug_access")


def test_a_target_gets_build_tools_the_toolkits_driver_and_no_ide(bare_pc):
    played = bare_pc.provision(
        **SOFTWARE,
        debuglab_target_only=True,
        visual_studio_installer=bare_pc.url("vs_buildtools.exe"),
        nvidia_driver_version=None,
        nvidia_driver_installer=None,
        nvidia_driver_checksum=None,
        nsight_vse_installer=bare_pc.url("nsight.msi"),
    )
    assert played.not_ok(HOST).keys() <= {"proof.remote"}, played.output
    journal = bare_pc.machine.journal()
    assert journal[:2] == ["install Visual Studio 2022 BuildTools", "install driver 576.57"]
    assert "install nsight_vse 2025.2.1.25125" in journal
    extensions = r"C:\Program Files (x86)\Microsoft Visual Studio\2022\BuildTools\MSBuild\Microsoft\VC\v170"
    assert bare_pc.machine.path(rf"{extensions}\BuildCustomizations\CUDA 12.9.targets").exists()
    assert not bare_pc.machine.path(r"C:\Users\Public\Documents").exists()


def test_an_older_toolkit_builds_with_a_side_by_side_toolset_and_leaves_the_driver(conforming_pc):
    older = SOFTWARE | {
        "cuda_toolkit_version": "12.1",
        "cuda_toolkit_installer": conforming_pc.url("cuda_12.1.exe"),
    }
    refused = conforming_pc.provision(**older)
    assert "takes _MSC_VER 1910 to 1939" in refused.not_ok(HOST)["windows.versions"]["found"]
    assert conforming_pc.machine.journal() == []

    toolset = "Microsoft.VisualStudio.Component.VC.14.29.16.11.x86.x64"
    played = conforming_pc.provision(**older, visual_studio_components=[toolset])
    assert played.not_ok(HOST).keys() <= {"proof.remote"}, played.output
    assert conforming_pc.machine.read()["driver"] == "576.57"
    project = conforming_pc.machine.path(
        r"C:\Users\Public\Documents\debuglab\cuda-12.1\breakpoint.vcxproj"
    ).read_text()
    assert "<PlatformToolset>v142<" in project and "CUDA 12.1.props" in project


def test_the_current_nsight_has_no_monitor_to_set_up(conforming_pc):
    current = {
        "nvidia_driver_version": "581.57",
        "nvidia_driver_installer": conforming_pc.url("581.57.exe"),
        "nvidia_driver_checksum": None,
        "cuda_toolkit_version": "13.0",
        "cuda_toolkit_installer": conforming_pc.url("cuda_13.0.exe"),
    }
    refused = conforming_pc.provision(**current)
    assert (
        "CUDA 12.9, which comes with Nsight VSE 2025.2" in refused.not_ok(HOST)["windows.versions"]["remedy"]
    )
    assert conforming_pc.machine.journal() == []

    played = conforming_pc.provision(**current, debug_firewall_clients=[])
    assert played.not_ok(HOST).keys() <= {"proof.remote"}, played.output
    assert conforming_pc.machine.read("tasks") == []
    assert not conforming_pc.machine.path(rf"C:\Users\dev\{MONITOR_OPTIONS}").exists()


def test_a_role_works_alone_in_someone_elses_playbook(bare_pc):
    playbook = bare_pc.scratch / "own.yml"
    playbook.write_text(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "roles": ["debuglab.cuda.tdr"]}])
    )
    assert bare_pc.play(playbook, tdr_enabled=False).changed == 2
    assert bare_pc.play(playbook, tdr_enabled=False).changed == 0
    assert problems(bare_pc.audit(**only("tdr"), tdr_enabled=False))["tdr.settings"] == "pending"
