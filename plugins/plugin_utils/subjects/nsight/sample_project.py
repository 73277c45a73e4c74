"""Generate a sample Visual Studio project whose CUDA kernel has a built-in breakpoint.

A script can't control Nsight Visual Studio Edition, so a person runs this project to test the debugger.
"""

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.programs import Projects, Windows
from ..versions import limits_of, platform_toolset_of, stack_of, usable_toolset, wants_ide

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


def project_files(desired: Desired, host: Host) -> dict[str, str]:
    """Return the text of each file of the sample project, by path.

    Return no files if the host has no Visual Studio IDE, or has no usable compiler yet.
    """
    stack, toolset = stack_of(desired, host), usable_toolset(desired, host)
    if not (wants_ide(desired, host) and desired["nsight_sample_project"] and stack.instance and toolset):
        return {}
    compiler = f"<PlatformToolset>{platform_toolset_of(toolset)}</PlatformToolset>"
    if toolset != stack.instance.toolsets[0]:
        compiler += f"\n    <VCToolsVersion>{toolset}</VCToolsVersion>"
    targets = (
        str(generation.capability).replace(".", "") for generation in limits_of(desired, host).generations
    )
    pairs = ";".join(f"compute_{target},sm_{target}" for target in targets)
    code = f"\n      <CodeGeneration>{pairs}</CodeGeneration>" if pairs else ""
    folder = rf"{projects_folder(host)}\cuda-{stack.toolkit}"
    return {
        rf"{folder}\breakpoint.cu": _SOURCE,
        rf"{folder}\breakpoint.vcxproj": _PROJECT.format(toolset=compiler, toolkit=stack.toolkit, code=code),
    }


def missing_project_files(desired: Desired, host: Host) -> dict[str, str]:
    """Return the sample project's files that do not exist yet. Existing files are kept, because users may edit them."""
    there = {path.lower() for path in host.read(Projects).files}
    return {path: text for path, text in project_files(desired, host).items() if path.lower() not in there}


def existing_project_files(host: Host) -> list[str]:
    return [
        path
        for path in host.read(Projects).files
        if path.endswith(("\\breakpoint.cu", "\\breakpoint.vcxproj"))
    ]


def projects_folder(host: Host) -> str:
    return host.read(Windows).expand(r"%PUBLIC%\Documents\debuglab")
