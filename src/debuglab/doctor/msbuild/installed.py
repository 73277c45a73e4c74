"""Imitate the parts of Microsoft's and NVIDIA's .props and .targets files that affect a debug build.

The doctor therefore gives the same result on a machine that does not have these MSBuild files.
"""

import os
import re
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

from ..files import find_above
from ..gaps import gap
from .properties import Properties

CUDA_CUSTOMIZATION = re.compile(r"(?:^|[\\/])CUDA ([^\\/]*)\.(props|targets)$", re.IGNORECASE)
MICROSOFT_FILE = re.compile(r"(?:^|[\\/])Microsoft\.Cpp(\.Default\.props|\.props|\.targets)$", re.IGNORECASE)
# In these two releases, NVIDIA's default for CodeGeneration is compute_52,sm_52. The releases between them are
# assumed to have the same default.
_DEFAULT_CODE_SEEN = (Version.parse("11.0"), Version.parse("12.1"))

Definitions = dict[str, dict[str, str]]


def start(properties: Properties) -> None:
    properties.default("OS", "Windows_NT")
    local = os.environ.get("LOCALAPPDATA")
    properties.default("UserRootDir", rf"{local}\Microsoft\MSBuild\v4.0\\" if local else "$(VCTargetsPath)")


def enter_microsoft_file(ending: str, properties: Properties, folder: Path) -> tuple[Definitions, list[str]]:
    """Set the MSBuild properties that one of Visual Studio's Microsoft.Cpp.* files sets.

    Return the MSBuild item definitions (default settings) and the optional imports of the Microsoft.Cpp.* file.
    """
    get, default = properties.get, properties.default
    if ending == ".default.props":
        is_32_bit = get("Platform").lower() == "win32"
        default("ProjectName", "$(MSBuildProjectName)")
        default("ProjectDir", "$(MSBuildProjectDirectory)\\")
        default("ConfigurationName", "$(Configuration)")
        default("PlatformName", "$(Platform)")
        default("PlatformTarget", "x86" if is_32_bit else "$(Platform)")
        default("PlatformShortName", "$(PlatformTarget)")
        default("PlatformArchitecture", "32" if is_32_bit else "64")
        return {}, [_directory_build("Props", properties, folder), "$(ForceImportAfterCppDefaultProps)"]
    if ending == ".targets":
        shared = _directory_build("Targets", properties, folder)
        return {}, ["$(ForceImportBeforeCppTargets)", shared, "$(ForceImportAfterCppTargets)"]
    subfolder = (
        "$(Configuration)\\" if get("Platform").lower() == "win32" else "$(Platform)\\$(Configuration)\\"
    )
    kind = get("ConfigurationType").lower()
    default("OutDir", f"$(SolutionDir){subfolder}")
    default("IntDir", subfolder)
    default("TargetName", "$(ProjectName)")
    default("TargetExt", {"dynamiclibrary": ".dll", "staticlibrary": ".lib"}.get(kind, ".exe"))
    default("PlatformToolsetVersion", "$(PlatformToolset.TrimStart('v'))")
    is_debug = get("UseDebugLibraries").strip().lower() == "true"
    runtime = "MultiThreadedDebugDLL" if is_debug else "MultiThreadedDLL"
    imports = [
        "$(ForceImportBeforeCppProps)",
        "$(MSBuildProjectFullPath).user",
        "$(ForceImportAfterCppProps)",
    ]
    return {"clcompile": {"runtimelibrary": runtime}}, imports


def _directory_build(kind: str, properties: Properties, folder: Path) -> str:
    if properties.get(f"ImportDirectoryBuild{kind}").lower() == "false":
        return ""
    if properties.is_defined(f"DirectoryBuild{kind}Path"):
        return f"$(DirectoryBuild{kind}Path)"
    return str(find_above(folder, f"Directory.Build.{kind}") or "")


def enter_cuda_props(version: Version | None, properties: Properties) -> Definitions:
    properties.default("CudaToolkitDir", "$(CUDA_PATH)\\")
    if version:
        properties.default("CudaToolkitVersion", f"v{version}")
    for name, path in ("BinDir", "bin"), ("IncludeDir", "include"), ("NvccPath", "bin\\nvcc.exe"):
        properties.default(f"CudaToolkit{name}", f"$(CudaToolkitDir){path}")
    named_debug = str(properties.get("Configuration").lower() == "debug").lower()
    seen = version and _DEFAULT_CODE_SEEN[0] <= version <= _DEFAULT_CODE_SEEN[1]
    return {
        "cudacompile": {
            "gpudebuginfo": named_debug,
            "hostdebuginfo": named_debug,
            "generatelineinfo": "false",
            "runtime": "InheritFromHost",
            "codegeneration": "compute_52,sm_52" if seen else gap("it is the toolkit's default"),
        }
    }
