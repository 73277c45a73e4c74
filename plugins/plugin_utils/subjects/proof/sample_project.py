"""Generate a sample Visual Studio project whose CUDA kernel has a built-in breakpoint.

A script can't control Nsight Visual Studio Edition, so a person runs this project to test the debugger.
"""

import base64
import ntpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.programs import Projects, Windows, same_path
from ..versions import limits_of, platform_toolset_of, stack_of, usable_toolset, wants_ide

SOURCE_FILE, PROJECT_FILE = "breakpoint.cu", "breakpoint.vcxproj"
BUILT_FILES = (r"x64\Debug\breakpoint.pdb", r"x64\Debug\breakpoint.exe")
_SOURCE = r"""// In Visual Studio choose Extensions > Nsight > Start CUDA Debugging. Plain F5 starts the CPU's debugger.
// It stops on the marked line, where the Locals window shows lane = 7 and value = 42007.
#include <cstdio>

__global__ void fill(int seed, int *out) {
    int lane = threadIdx.x;
    int value = seed * 1000 + lane;
    if (lane == 7) asm("brkpt;");  // <-- the debugger stops here
    out[lane] = value;
}

int main() {
    int *out;
    cudaMalloc((void **)&out, 32 * sizeof(int));
    fill<<<1, 32>>>(42, out);
    cudaError_t launched = cudaGetLastError(), ended = cudaDeviceSynchronize();
    printf("%s\n", cudaGetErrorString(launched != cudaSuccess ? launched : ended));
    return launched != cudaSuccess || ended != cudaSuccess;
}
"""
_PROJECT = r"""<?xml version="1.0" encoding="utf-8"?>
<Project DefaultTargets="Build" xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
  <ItemGroup Label="ProjectConfigurations">
    <ProjectConfiguration Include="Debug|x64">
      <Configuration>Debug</Configuration>
      <Platform>x64</Platform>
    </ProjectConfiguration>
  </ItemGroup>
  <PropertyGroup Label="Globals">
    <ProjectGuid>{{6F1D0C52-8B47-4E0B-9A3C-5D2E7B41C9A6}}</ProjectGuid>
    <WindowsTargetPlatformVersion>10.0</WindowsTargetPlatformVersion>
  </PropertyGroup>
  <Import Project="$(VCTargetsPath)\Microsoft.Cpp.Default.props" />
  <PropertyGroup Label="Configuration">
    <ConfigurationType>Application</ConfigurationType>
    <UseDebugLibraries>true</UseDebugLibraries>
    {toolset}
  </PropertyGroup>
  <Import Project="$(VCTargetsPath)\Microsoft.Cpp.props" />
  <ImportGroup Label="ExtensionSettings">
    <Import Project="$(VCTargetsPath)\BuildCustomizations\CUDA {toolkit}.props" />
  </ImportGroup>
  <ItemDefinitionGroup>
    <ClCompile>
      <Optimization>Disabled</Optimization>
      <RuntimeLibrary>MultiThreadedDebug</RuntimeLibrary>
    </ClCompile>
    <Link>
      <SubSystem>Console</SubSystem>
      <GenerateDebugInformation>true</GenerateDebugInformation>
      <AdditionalDependencies>cudart_static.lib;%(AdditionalDependencies)</AdditionalDependencies>
    </Link>
    <CudaCompile>
      <GPUDebugInfo>true</GPUDebugInfo>
      <HostDebugInfo>true</HostDebugInfo>{code}
    </CudaCompile>
  </ItemDefinitionGroup>
  <ItemGroup>
    <CudaCompile Include="breakpoint.cu" />
  </ItemGroup>
  <Import Project="$(VCTargetsPath)\Microsoft.Cpp.targets" />
  <ImportGroup Label="ExtensionTargets">
    <Import Project="$(VCTargetsPath)\BuildCustomizations\CUDA {toolkit}.targets" />
  </ImportGroup>
</Project>
"""


# The parts of the project file that differ between hosts.
_VARIABLE_PARTS = {
    "{toolset}": r"<PlatformToolset>v\d+</PlatformToolset>(\s+<VCToolsVersion>[\d.]+</VCToolsVersion>)?",
    "{toolkit}": r"[\d.]+",
    "{code}": r"(\s+<CodeGeneration>[\w,;]+</CodeGeneration>)?",
}


@dataclass(frozen=True)
class SampleEdits:
    PROBE: ClassVar[str] = "sample_texts"
    edited: list[str]  # paths


def find_edits(texts: Mapping[str, str]) -> dict[str, Any]:
    """Reduce the survey's sample files to the paths of the edited ones, so that no user's code is stored."""
    project = re.escape(_PROJECT.replace("{{", "{").replace("}}", "}"))
    for name, pattern in _VARIABLE_PARTS.items():
        project = project.replace(re.escape(name), pattern)

    def is_original(path: str, encoded: str) -> bool:
        text = base64.b64decode(encoded).decode(errors="replace").replace("\r\n", "\n")
        return text == _SOURCE if path.endswith(SOURCE_FILE) else bool(re.fullmatch(project, text))

    return {"edited": sorted(path for path, encoded in texts.items() if not is_original(path, encoded))}


def project_texts(desired: Desired, host: Host) -> dict[str, str]:
    """Return the text of each file of the sample project, by name. Return none if the host has no usable compiler."""
    stack, toolset = stack_of(desired, host), usable_toolset(desired, host)
    if not (stack.instance and toolset):
        return {}
    compiler = f"<PlatformToolset>{platform_toolset_of(toolset)}</PlatformToolset>"
    if toolset != stack.instance.toolsets[0]:
        compiler += f"\n    <VCToolsVersion>{toolset}</VCToolsVersion>"
    targets = (
        str(generation.capability).replace(".", "") for generation in limits_of(desired, host).generations
    )
    pairs = ";".join(f"compute_{target},sm_{target}" for target in targets)
    code = f"\n      <CodeGeneration>{pairs}</CodeGeneration>" if pairs else ""
    return {
        SOURCE_FILE: _SOURCE,
        PROJECT_FILE: _PROJECT.format(toolset=compiler, toolkit=stack.toolkit, code=code),
    }


def _folder(desired: Desired, host: Host) -> str:
    return rf"{projects_folder(host)}\cuda-{stack_of(desired, host).toolkit}"


def project_files(desired: Desired, host: Host) -> dict[str, str]:
    """Return the text of each file that the host should have, by path. A host without the IDE gets none."""
    if not (wants_ide(desired, host) and desired["nsight_sample_project"]):
        return {}
    return {rf"{_folder(desired, host)}\{name}": text for name, text in project_texts(desired, host).items()}


def folder_without_program(desired: Desired, host: Host) -> str | None:
    """Return the sample project's folder, if the project is there and has not been built."""
    if not project_files(desired, host) or missing_project_files(desired, host):
        return None
    folder = _folder(desired, host)
    is_built = any(same_path(path, rf"{folder}\{BUILT_FILES[-1]}") for path in host.read(Projects).files)
    return None if is_built else folder


def missing_project_files(desired: Desired, host: Host) -> dict[str, str]:
    """Return the sample project's files that do not exist yet. Existing files are kept, because users may edit them."""
    there = {path.lower() for path in host.read(Projects).files}
    return {path: text for path, text in project_files(desired, host).items() if path.lower() not in there}


def removable_project_files(host: Host) -> list[str]:
    """Return the sample project's files, and then each build folder that holds nothing else.

    A project in which somebody has edited a file is that person's work, and is left out.
    """
    endings = tuple(f"\\{name}" for name in (SOURCE_FILE, PROJECT_FILE, *BUILT_FILES))
    # A survey from an earlier release has no such probe.
    edited = host.read(SampleEdits).edited if SampleEdits.PROBE in host.survey else []
    kept = tuple(ntpath.dirname(path) + "\\" for path in edited)
    paths = [path for path in host.read(Projects).files if not path.startswith(kept)]
    others = [path for path in paths if not path.endswith((*endings, r"\x64\Debug"))]
    folders = [
        path
        for path in paths
        if path.endswith(r"\x64")
        and ntpath.dirname(ntpath.dirname(path)).endswith(r"\debuglab")
        and not any(other.startswith(f"{path}\\") for other in others)
    ]
    return [path for path in paths if path.endswith(endings)] + folders


def projects_folder(host: Host) -> str:
    return host.read(Windows).expand(r"%PUBLIC%\Documents\debuglab")
