"""Build the sample project with MSBuild, which tests the toolkit's integration into Visual Studio.

Every user can edit the sample in the public folder, and a project file can run any command. So the proof, which runs
as an administrator, builds its own copy in a private folder.
"""

import json
import ntpath
from dataclasses import dataclass
from typing import Any

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.programs import Windows
from ..versions import stack_of, usable_toolset
from . import sample_project

STEP = "project"
_OPTIONS = (
    "-nologo -verbosity:minimal -nodeReuse:false -property:Configuration=Debug -property:Platform=x64 "
    # Without these, MSBuild would also run files that it finds in the folders above the project.
    "-noAutoResponse -property:ImportDirectoryBuildProps=false -property:ImportDirectoryBuildTargets=false "
    "-property:OutDir=out\\"
)


@dataclass(frozen=True)
class ProjectBuild:
    files: dict[str, str]
    step: dict[str, str]
    keep: list[dict[str, Any]]  # the built files that go into the public folder


def reason_not_to_build(desired: Desired, host: Host) -> str | None:
    stack = stack_of(desired, host)
    if not (stack.instance and usable_toolset(desired, host)):
        return "there is no MSVC that this nvcc takes; the visual_studio role installs one"
    if stack.instance.major < 16:
        return "the sample project needs Visual Studio 2019 or newer"
    has_props = any(
        ntpath.basename(p) == f"CUDA {stack.toolkit}.props" for p in stack.instance.customizations
    )
    if not has_props:
        return "Visual Studio lacks the toolkit's MSBuild extensions; the cuda_toolkit role installs them"
    return None


def project_build(desired: Desired, host: Host) -> ProjectBuild | None:
    instance = stack_of(desired, host).instance
    if not instance or reason_not_to_build(desired, host):
        return None
    files, keep = sample_project.project_texts(desired, host), []
    if folder := sample_project.folder_without_program(desired, host):
        # The debug information must name the source file that the user opens, and not this temporary copy.
        source = json.dumps(ntpath.join(folder, sample_project.SOURCE_FILE), ensure_ascii=False)
        files[sample_project.SOURCE_FILE] = f"#line 1 {source}\n{files[sample_project.SOURCE_FILE]}"
        public = ntpath.relpath(folder, host.read(Windows).folders["PUBLIC"])
        keep = [
            {"file": rf"out\{ntpath.basename(path)}", "dest": rf"{public}\{path}", "needs": STEP}
            for path in sample_project.BUILT_FILES
        ]
    step = {
        "name": STEP,
        "program": ntpath.join(instance.path, r"MSBuild\Current\Bin\MSBuild.exe"),
        "arguments": f"{sample_project.PROJECT_FILE} {_OPTIONS}",
    }
    return ProjectBuild(files, step, keep)
