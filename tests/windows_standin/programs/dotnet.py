"""MSBuild, the C# compiler of Windows, and the kernel test that it "builds". No kernel runs."""

import json
import ntpath
import os
import re
import xml.etree.ElementTree as ET
from pathlib import Path

from ..machine import ENVIRONMENT
from . import Exit


def msbuild(machine, image, arguments):
    project, *switches = arguments
    properties = dict(s.removeprefix("-property:").split("=") for s in switches if s.startswith("-property:"))
    known = {"-nologo", "-verbosity:minimal", "-nodeReuse:false", "-noAutoResponse"}
    if unknown := [s for s in switches if s not in known and not s.startswith("-property:")]:
        raise Exit(1, f"MSBUILD : error MSB1001: Unknown switch.\r\nSwitch: {unknown[0]}")
    root = ET.parse(project).getroot()
    configurations = [each.get("Include") for each in root.iterfind(".//{*}ProjectConfiguration")]
    if f"{properties.get('Configuration')}|{properties.get('Platform')}" not in configurations:
        raise Exit(
            1, "error MSB8013: This project doesn't contain the Configuration and Platform combination"
        )
    imports = [
        each.get("Project").replace("$(VCTargetsPath)", image["targets"])
        for each in root.iterfind(".//{*}Import")
    ]
    for path in (path for path in imports if "BuildCustomizations" in path):
        if not machine.path(path).exists():
            raise Exit(1, f'{project}: error MSB4019: The imported project "{path}" was not found.')
        release = re.search(r"CUDA ([0-9.]+)\.", ntpath.basename(path))[1]
    if not machine.values(ENVIRONMENT).get(f"CUDA_PATH_V{release.replace('.', '_')}"):
        raise Exit(
            1,
            f"CUDA {release}.targets(606,9): error : The CUDA Toolkit v{release} directory '' does not exist.  "
            "Please verify the CUDA Toolkit is installed properly or define the CudaToolkitDir property to "
            "resolve this error.",
        )
    source = Path(root.find(".//{*}CudaCompile[@Include]").get("Include"))
    named = re.match(r"#line 1 (.*)", source.read_text())
    folder = Path(properties["OutDir"].replace("\\", "/"))
    folder.mkdir()
    for ending in (".exe", ".pdb"):
        debug_information = {"source": json.loads(named[1]) if named else str(source.absolute())}
        (folder / project).with_suffix(ending).write_text(json.dumps(debug_information))


def csc(_machine, _image, arguments):
    match arguments:
        case ["/nologo", "/platform:x64", out, source] if out.startswith("/out:") and Path(source).exists():
            Path(out.removeprefix("/out:")).write_text(json.dumps({"program": "kernel_test"}))
        case _:
            raise Exit(1, "error CS2007: Unrecognized option")


def kernel_test(machine, _image, arguments):
    """tests/integration/test_windows_kernel_test.py runs the real source."""
    state, uuid = machine.read(), os.environ["CUDA_VISIBLE_DEVICES"]
    if ".entry" not in Path(arguments[0]).read_text():
        raise Exit(0, "failed: cuModuleLoadData returned CUDA_ERROR_INVALID_PTX (218)\r")
    if state["faults"].get("cuda") or uuid not in [gpu["uuid"] for gpu in state["gpus"]]:
        raise Exit(0, "calling: cuInit\r\n\nfailed: cuInit returned CUDA_ERROR_UNKNOWN (999)\r")
    with (machine.root / "kernels").open("a") as kernels:
        print(uuid, state["driver"], file=kernels)
    print("calling: cuCtxDestroy\r\n\npassed: a kernel ran and gave the right result\r")
