"""Where Windows and the vendors' programs are less kind than one would expect."""

import json

from tests.windows_standin.classroom import HOST, only
from tests.windows_standin.fixtures import needs_pwsh, problems
from tests.windows_standin.machine import ENVIRONMENT
from tests.windows_standin.programs import Exit, installers

pytestmark = needs_pwsh
NO_DRIVER_NAMED = dict.fromkeys(
    ("nvidia_driver_version", "nvidia_driver_installer", "nvidia_driver_checksum")
)


def by_hand(installer, machine, image, *arguments):
    try:
        installer(machine, image, arguments)
    except Exit as end:
        assert end.code in (0, 3010)


def with_driver(machine, version):
    by_hand(
        installers.driver_installer, machine, {"version": version}, "-s", "-n", "Display.Driver", "-log:x"
    )


def with_studio(machine, year):
    workload = ("--add", "Microsoft.VisualStudio.Workload.VCTools")
    image = {"year": year, "edition": "BuildTools"}
    by_hand(installers.visual_studio_installer, machine, image, "--quiet", "--wait", *workload)


def said(played):
    return " ".join(f"{finding['found']} {finding['remedy']}" for finding in played.not_ok(HOST).values())


def test_an_old_driver_is_brought_up_to_the_toolkit_although_nvidia_smi_exits_4_until_the_reboot(bare_pc):
    with_driver(bare_pc.machine, "472.12")
    bare_pc.machine.fault(driver=1)
    played = bare_pc.provision(
        **only("nvidia_driver", "cuda_toolkit"), **NO_DRIVER_NAMED, verify_proof="never"
    )
    assert (played.rc, problems(played)) == (0, {}), played.output
    assert (bare_pc.machine.read()["driver"], bare_pc.machine.journal()[-1]) == ("576.57", "reboot")


def test_a_visual_studio_that_awaits_a_reboot_is_not_repaired(bare_pc):
    with_driver(bare_pc.machine, "576.57")
    bare_pc.machine.fault(visual_studio=3010)
    with_studio(bare_pc.machine, "2022")
    played = bare_pc.provision(**only("visual_studio"))
    assert (played.rc, bare_pc.machine.journal()[2:]) == (0, ["reboot"]), played.output


def test_visual_studio_2017_gets_the_integration_and_another_toolkit_its_variable_back(bare_pc):
    machine, older = bare_pc.machine, installers.toolkit_folder("12.1")
    with_driver(machine, "576.57")
    with_studio(machine, "2017")
    machine.set_values(ENVIRONMENT, CUDA_PATH=older, Path=rf"C:\Windows;{older}\bin")
    variables = only("cuda_toolkit") | {"verify_proof": "never"}
    played = bare_pc.provision(**variables)
    assert (played.rc, problems(played)) == (0, {}), played.output
    folder = r"C:\Program Files (x86)\Microsoft Visual Studio\2017\BuildTools\Common7\IDE\VC\VCTargets"
    props, new = (
        machine.path(rf"{folder}\BuildCustomizations\CUDA 12.9.props"),
        installers.toolkit_folder("12.9"),
    )
    assert props.exists()
    assert machine.values(ENVIRONMENT)["Path"] == rf"C:\Windows;{new}\bin;{older}\bin"

    played = bare_pc.provision(**variables, cuda_toolkit_state="absent")
    assert (played.rc, props.exists()) == (0, False), played.output
    assert machine.values(ENVIRONMENT) == {"CUDA_PATH": older, "Path": rf"C:\Windows;{older}\bin"}
    assert "CUDADevelopment" not in json.dumps(machine.read("registry"))


def test_exit_code_1_without_the_files_is_a_failure(bare_pc):
    with_driver(bare_pc.machine, "576.57")
    bare_pc.machine.fault(toolkit="exit 1 for a failure")
    assert "but did not create" in said(bare_pc.provision(**only("cuda_toolkit")))
    assert "reboot" not in bare_pc.machine.journal()


def test_a_download_that_fails_names_the_variable(bare_pc):
    played = bare_pc.provision(
        **only("nvidia_driver"), nvidia_driver_installer=bare_pc.url("gone.exe"), nvidia_driver_checksum=None
    )
    assert "set the installer's location in nvidia_driver_installer" in said(played)


def test_setting_the_clock_voids_no_proof(conforming_pc):
    with conforming_pc.machine.edit() as state:
        state["clock_shift"] = 600
    assert "proof.kernel" not in conforming_pc.audit().not_ok(HOST)


def test_a_compilers_message_is_kept_in_its_language_from_behind_an_open_pipe(conforming_pc):
    conforming_pc.machine.fault(build="missing header")
    assert "nicht geöffnet werden" in said(conforming_pc.play("playbooks/prove.yml"))


def test_a_compiler_that_has_english_is_asked_to_use_it(conforming_pc):
    conforming_pc.machine.fault(build="missing header, English installed")
    assert "Cannot open include file" in said(conforming_pc.play("playbooks/prove.yml"))
