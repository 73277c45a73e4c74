"""Find flags that a CMake project sets in a place where they have no effect on nvcc."""

import re
from collections.abc import Iterator

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status

from ..diagnosis import Diagnosis, diagnose
from .language import Call

_DEVICE_DEBUG = re.compile(r"(?<![\w-])(-G|--device-debug)(?![\w-])")
_TARGETS = ("add_executable", "add_library", "cuda_add_executable", "cuda_add_library")
_FOR_LANGUAGE = (
    "Use CMAKE_CUDA_FLAGS_DEBUG or target_compile_options; for architectures, CMAKE_CUDA_ARCHITECTURES."
)


def variable_set_by(call: Call) -> str:
    if call.name == "set" and call.arguments[1:]:
        return call.arguments[0]
    appends = call.name in ("list", "string") and call.arguments[2:]
    return call.arguments[1] if appends and call.arguments[0].upper() in ("APPEND", "PREPEND") else ""


def has_device_debug(call: Call) -> bool:
    return bool(_DEVICE_DEBUG.search(" ".join(call.arguments)))


def uses_language(calls: list[Call]) -> bool:
    return any(
        call.name in ("project", "enable_language") and "CUDA" in call.arguments[call.name == "project" :]
        for call in calls
    )


def uses_find_cuda(calls: list[Call]) -> bool:
    return any(
        re.fullmatch(r"cuda_(add_(executable|library)|compile\w*|wrap_srcs)", call.name) for call in calls
    )


def without_effect(
    calls: list[Call], language: bool, find_cuda: bool, configuration: str | None
) -> Iterator[Diagnosis]:
    """Yield a finding for each flag that has no effect.

    Pass `configuration` only if that build configuration's compile commands are known to lack -G.
    """
    # A project may itself copy FindCUDA's variable into a setting that does have an effect.
    forwarded = any(
        "${CUDA_NVCC_FLAGS" in " ".join(call.arguments)
        and call.name != "message"
        and not variable_set_by(call).startswith("CUDA_NVCC_FLAGS")
        for call in calls
    )
    last_target = {
        call.place.file: n for n, call in enumerate(calls) if call.name in (*_TARGETS, "add_subdirectory")
    }
    for index, call in enumerate(calls):
        name, found, remedy = variable_set_by(call), "", ""
        too_late = last_target.get(call.place.file, len(calls)) < index and call.place.file.suffix == ".txt"
        suffix = name.removeprefix("CMAKE_CUDA_FLAGS_")
        if name.startswith("CUDA_NVCC_FLAGS") and language and not find_cuda and not forwarded:
            found = f"{name} belongs to the old FindCUDA module, and this project uses the CUDA language"
            remedy = _FOR_LANGUAGE
        elif name.startswith(("CMAKE_CUDA_FLAGS", "CMAKE_CUDA_ARCHITECTURES")) and find_cuda and not language:
            found = f"{name} belongs to the CUDA language, and this project uses the old FindCUDA module"
            remedy = "Put the flags in CUDA_NVCC_FLAGS, before cuda_add_executable or cuda_add_library."
        elif name == "CMAKE_CUDA_ARCHITECTURES" and too_late and "CACHE" not in call.arguments:
            found, remedy = (
                f"{name} is set after the targets are defined, so it has no effect on them",
                "Move this line above the definitions of the targets.",
            )
        elif not has_device_debug(call):
            continue
        elif re.match(r"CMAKE_(C|CXX|\w+_LINKER)_FLAGS", name) or call.name.endswith("_link_options"):
            found = f"-G is in {name or call.name}, which is not for compiling .cu files"
        elif (call.name == "add_compile_options" or name.startswith("CUDA_NVCC_FLAGS")) and too_late:
            found, remedy = (
                "-G is added after the targets, so it has no effect on them",
                "Move this line above the definitions of the targets.",
            )
        elif re.search(r"-Xcompiler[= ]\W?-G\b", " ".join(call.arguments)):
            found = "-G follows -Xcompiler, so it goes to the host compiler"
        elif name.upper().startswith("CMAKE_CUDA_FLAGS") and name != name.upper():
            found, remedy = (
                f"CMake reads {name.upper()}, not {name}",
                "Write the CMake variable's name in capitals.",
            )
        elif configuration is not None and suffix not in (name, configuration.upper()):
            found = f"-G is in {name}, and the build type is {configuration or 'not set'}"
            remedy = f"Configure with -DCMAKE_BUILD_TYPE={suffix.capitalize()}."
        if found:
            yield diagnose("cmake.no_effect", Status.BLOCKED, found, call.place, remedy=remedy)
