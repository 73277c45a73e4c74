"""Every finding that the doctor can make of a project or a binary, for it and for `debuglab explain`."""

from typing import NamedTuple

LINUX, WINDOWS, BOTH = ("linux",), ("windows",), ("linux", "windows")


class Rule(NamedTuple):
    expected: str
    why: str
    remedy: str
    systems: tuple[str, ...] = BOTH


RULES = {
    "project.readable": Rule(
        "a project that can be read",
        "What can't be read can't be judged.",
        "Restore the file, or take the project out of the solution.",
    ),
    "project.import": Rule(
        "every imported file present",
        "MSBuild does not load a project whose import is missing, and what the file sets can't be known.",
        "Create or restore the file, or define the variable in its path.",
        WINDOWS,
    ),
    "project.cuda": Rule(
        "a project that is built with a known CUDA toolkit",
        "Only NVIDIA's build customization makes Visual Studio run nvcc.",
        "Right-click the project > Build Dependencies > Build Customizations, and tick a CUDA release.",
    ),
    "project.sources": Rule(
        "at least one CUDA source",
        "A project with no CUDA source has no kernel to stop in.",
        "Give the doctor the project that holds the .cu files.",
    ),
    "project.configuration": Rule(
        "a configuration that is meant for debugging",
        "A Release configuration optimizes the code and leaves debug information out.",
        "Choose a Debug configuration, and build again.",
    ),
    "project.not_compiled": Rule(
        "every .cu file compiled by nvcc",
        "A file that nvcc never gets has no device code to stop in.",
        "Unless it is compiled at run time, set General > Item Type to CUDA C/C++ in the file's properties.",
    ),
    "project.excluded": Rule(
        "every .cu file built in this configuration",
        "A file that is left out of the build has no code to stop in.",
        "If you mean to stop in it, set General > Excluded From Build to No in the file's properties.",
    ),
    "project.device_debug": Rule(
        "nvcc gets -G",
        "Without -G a breakpoint in a kernel slides to a host line, or is never hit.",
        "Set CUDA C/C++ > Device > Generate GPU Debug Information to Yes, or run the doctor with --fix.",
    ),
    "project.host_debug": Rule(
        "nvcc gets -g",
        "Without -g the host code of a .cu file has no debug information.",
        "Set CUDA C/C++ > Host > Generate Host Debug Information to Yes, or run the doctor with --fix.",
    ),
    "project.optimized": Rule(
        "device code that is not optimized",
        "With -dopt=on, -G keeps line numbers but not the variables.",
        "Take -dopt out of nvcc's options.",
    ),
    "project.architecture": Rule(
        "device code that the toolkit can build and the GPU can run",
        "With no code for its GPU a launch fails with cudaErrorNoKernelImageForDevice, and no kernel runs.",
        "Build for the GPU's compute capability.",
    ),
    "project.toolset": Rule(
        "an MSVC toolset that this CUDA accepts",
        "nvcc stops with `unsupported Microsoft Visual Studio version`.",
        "Set General > Platform Toolset to one that this CUDA accepts, or move to another CUDA release.",
        WINDOWS,
    ),
    "project.debug_runtime": Rule(
        "a C runtime that the target has",
        "The debug runtime's DLLs come only with Visual Studio, so the program won't start on the target.",
        "Set C/C++ > Code Generation > Runtime Library to /MTd, or run the doctor with --fix.",
        WINDOWS,
    ),
    "project.path": Rule(
        "source paths in ASCII",
        "Nsight on Windows misses breakpoints in a file whose path has other characters.",
        "Move or rename it so that the whole path is ASCII, and build again.",
        WINDOWS,
    ),
    "project.stale": Rule(
        "a program that is newer than its sources",
        "The debugger gives no warning: it shows today's lines for yesterday's code.",
        "Build again.",
    ),
    "cmake.configured": Rule(
        "a configured build folder",
        "Only CMake knows the real compile commands, and without --trust the doctor runs none of a project's code.",
        "Run `cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug`, then the doctor again; or give it --trust.",
    ),
    "cmake.no_effect": Rule(
        "flags set where nvcc gets them",
        "CMake takes any variable without complaint, also one that nothing reads.",
        "Use target_compile_options(TARGET PRIVATE $<$<AND:$<CONFIG:Debug>,$<COMPILE_LANGUAGE:CUDA>>:-G>).",
    ),
    "log.error": Rule(
        "a log with no error of the driver or the tools",
        "The log holds a message whose cause debuglab knows.",
        "Run `debuglab explain` on the log, which gives every cause that fits and its source.",
    ),
    "launch.debugger": Rule(
        "a launch configuration that starts cuda-gdb",
        "No other debugger stops in a kernel: the breakpoint is skipped, or stops at the kernel's host stub.",
        'In launch.json, use "type": "cuda-gdb" (from the extension Nsight Visual Studio Code Edition), '
        'or point "miDebuggerPath" at cuda-gdb.',
    ),
    "try.breakpoint": Rule(
        "a stop in a kernel, at a line of its source",
        "A program can be debugged only if the debugger really stops in its kernels.",
        "Run `debuglab try --break FILE:LINE -- COMMAND`, which says why it does not.",
        LINUX,
    ),
    "try.program": Rule(
        "a program that ends well",
        "It failed on the host, and the debugger saw no fault on the GPU.",
        "Read its own output. `compute-sanitizer COMMAND` finds bad accesses that cause no fault.",
        LINUX,
    ),
    "kernel.fault": Rule(
        "no fault on the GPU",
        "A kernel did something that the GPU does not allow, which ends all of the program's work on it.",
        "Correct the line that the finding names.",
        LINUX,
    ),
    "binary.kernels": Rule(
        "at least one kernel",
        "This file holds no device code.",
        "Give the doctor the library that holds the kernels. Code made at run time needs NVRTC's -G.",
    ),
    "binary.device_debug": Rule(
        "device debug information for every kernel",
        "A breakpoint in device code without it slides to a host line, or is never hit.",
        "Compile every .cu file with -g -G, and link again.",
    ),
    "binary.host_debug": Rule(
        "debug information for the host code",
        "Host code can't be stepped, and `break FILE:LINE` finds no source until a kernel is loaded.",
        "Compile with -g and don't strip. For kernels alone, `set breakpoint pending on` is enough.",
    ),
    "binary.architecture": Rule(
        "device code that the GPU can run",
        "The launch fails with cudaErrorNoKernelImageForDevice, so no kernel runs.",
        "Build for the GPU's compute capability.",
    ),
    "binary.stale": Rule(
        "sources that are as they were at the build",
        "The debugger gives no warning: it shows today's lines for yesterday's code.",
        "Build again.",
    ),
}
