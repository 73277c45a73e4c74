"""The checks that `debuglab doctor` and `debuglab try` make on a project or a program."""

from ..check_info import CheckInfo

LINUX, WINDOWS = ("linux",), ("windows",)

_CHECKS = (
    CheckInfo(
        "project.readable",
        expected="a project that can be read",
        why="What can't be read can't be judged.",
        remedy="Restore the file, or take the project out of the solution.",
    ),
    CheckInfo(
        "project.import",
        expected="every imported file present",
        why="MSBuild does not load a project whose import is missing, and what the file sets can't be known.",
        remedy="Create or restore the file, or define the variable in its path.",
        systems=WINDOWS,
    ),
    CheckInfo(
        "project.cuda",
        expected="a project that is built with a known CUDA toolkit",
        why="Only NVIDIA's build customization makes Visual Studio run nvcc.",
        remedy="Right-click the project > Build Dependencies > Build Customizations, and tick a CUDA release.",
    ),
    CheckInfo(
        "project.sources",
        expected="at least one CUDA source",
        why="A project with no CUDA source has no kernel to stop in.",
        remedy="Give the doctor the project that holds the .cu files.",
    ),
    CheckInfo(
        "project.configuration",
        expected="a configuration that is meant for debugging",
        why="A Release configuration optimizes the code and leaves debug information out.",
        remedy="Choose a Debug configuration, and build again.",
    ),
    CheckInfo(
        "project.not_compiled",
        expected="every .cu file compiled by nvcc",
        why="A file that nvcc never gets has no device code to stop in.",
        remedy="Unless it is compiled at run time, set General > Item Type to CUDA C/C++ in the file's properties.",
    ),
    CheckInfo(
        "project.excluded",
        expected="every .cu file built in this configuration",
        why="A file that is left out of the build has no code to stop in.",
        remedy="If you mean to stop in it, set General > Excluded From Build to No in the file's properties.",
    ),
    CheckInfo(
        "project.device_debug",
        expected="nvcc gets -G",
        why="Without -G a breakpoint in a kernel slides to a host line, or is never hit.",
        remedy="Set CUDA C/C++ > Device > Generate GPU Debug Information to Yes, or run the doctor with --fix.",
    ),
    CheckInfo(
        "project.host_debug",
        expected="nvcc gets -g",
        why="Without -g the host code of a .cu file has no debug information.",
        remedy="Set CUDA C/C++ > Host > Generate Host Debug Information to Yes, or run the doctor with --fix.",
    ),
    CheckInfo(
        "project.optimized",
        expected="device code that is not optimized",
        why="With -dopt=on, -G keeps line numbers but not the variables.",
        remedy="Take -dopt out of nvcc's options.",
    ),
    CheckInfo(
        "project.architecture",
        expected="device code that the toolkit can build and the GPU can run",
        why="With no code for its GPU a launch fails with cudaErrorNoKernelImageForDevice, and no kernel runs.",
        remedy="Build for the GPU's compute capability.",
    ),
    CheckInfo(
        "project.toolset",
        expected="an MSVC toolset that this CUDA accepts",
        why="nvcc stops with `unsupported Microsoft Visual Studio version`.",
        remedy="Set General > Platform Toolset to one that this CUDA accepts, or move to another CUDA release.",
        systems=WINDOWS,
    ),
    CheckInfo(
        "project.debug_runtime",
        expected="a C runtime that the target has",
        why="The debug runtime's DLLs come only with Visual Studio, so the program won't start on the target.",
        remedy="Set C/C++ > Code Generation > Runtime Library to /MTd, or run the doctor with --fix.",
        systems=WINDOWS,
    ),
    CheckInfo(
        "project.path",
        expected="source paths in ASCII",
        why="Nsight on Windows misses breakpoints in a file whose path has other characters.",
        remedy="Move or rename it so that the whole path is ASCII, and build again.",
        systems=WINDOWS,
    ),
    CheckInfo(
        "project.stale",
        expected="a program that is newer than its sources",
        why="The debugger gives no warning: it shows today's lines for yesterday's code.",
        remedy="Build again.",
    ),
    CheckInfo(
        "cmake.configured",
        expected="a configured build folder",
        why="Only CMake knows the real compile commands, and without --trust the doctor runs none of a project's code.",
        remedy="Run `cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug`, then the doctor again; or give it --trust.",
    ),
    CheckInfo(
        "cmake.no_effect",
        expected="flags set where nvcc gets them",
        why="CMake takes any variable without complaint, also one that nothing reads.",
        remedy="Use target_compile_options(TARGET PRIVATE $<$<AND:$<CONFIG:Debug>,$<COMPILE_LANGUAGE:CUDA>>:-G>).",
    ),
    CheckInfo(
        "log.error",
        expected="a log with no error of the driver or the tools",
        why="The log holds a message whose cause debuglab knows.",
        remedy="Run `debuglab explain` on the log, which gives every cause that fits and its source.",
    ),
    CheckInfo(
        "launch.debugger",
        expected="a launch configuration that starts cuda-gdb",
        why="No other debugger stops in a kernel: the breakpoint is skipped, or stops at the kernel's host stub.",
        remedy='In launch.json, use "type": "cuda-gdb" (from the extension Nsight Visual Studio Code Edition), '
        'or point "miDebuggerPath" at cuda-gdb.',
    ),
    CheckInfo(
        "try.breakpoint",
        expected="a stop in a kernel, at a line of its source",
        why="A program can be debugged only if the debugger really stops in its kernels.",
        remedy="Run `debuglab try --break FILE:LINE -- COMMAND`, which says why it does not.",
        systems=LINUX,
    ),
    CheckInfo(
        "try.program",
        expected="a program that ends well",
        why="It failed on the host, and the debugger saw no fault on the GPU.",
        remedy="Read its own output. `compute-sanitizer COMMAND` finds bad accesses that cause no fault.",
        systems=LINUX,
    ),
    CheckInfo(
        "kernel.fault",
        expected="no fault on the GPU",
        why="A kernel did something that the GPU does not allow, which ends all of the program's work on it.",
        remedy="Correct the line that the finding names.",
        systems=LINUX,
    ),
    CheckInfo(
        "binary.kernels",
        expected="at least one kernel",
        why="This file holds no device code.",
        remedy="Give the doctor the library that holds the kernels. Code made at run time needs NVRTC's -G.",
    ),
    CheckInfo(
        "binary.device_debug",
        expected="device debug information for every kernel",
        why="A breakpoint in device code without it slides to a host line, or is never hit.",
        remedy="Compile every .cu file with -g -G, and link again.",
    ),
    CheckInfo(
        "binary.host_debug",
        expected="debug information for the host code",
        why="Host code can't be stepped, and `break FILE:LINE` finds no source until a kernel is loaded.",
        remedy="Compile with -g and don't strip. For kernels alone, `set breakpoint pending on` is enough.",
    ),
    CheckInfo(
        "binary.architecture",
        expected="device code that the GPU can run",
        why="The launch fails with cudaErrorNoKernelImageForDevice, so no kernel runs.",
        remedy="Build for the GPU's compute capability.",
    ),
    CheckInfo(
        "binary.stale",
        expected="sources that are as they were at the build",
        why="The debugger gives no warning: it shows today's lines for yesterday's code.",
        remedy="Build again.",
    ),
)
RULES = {check.id: check for check in _CHECKS}
