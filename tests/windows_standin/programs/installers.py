"""The installers of the driver, the toolkit, Nsight and Visual Studio, and their uninstallers."""

import json
import os
import shutil
import signal
import time

from ..machine import ENVIRONMENT, UNINSTALL
from . import Exit, parse_options

NVIDIA_ID = "{B2FE1952-0186-46C3-BAEC-A80AA35AC5B8}_"
NVI2 = r'"C:\Windows\SysWOW64\RunDll32.EXE" "C:\Program Files\NVIDIA Corporation\Installer2\InstallerCore\NVI2.DLL"'
SMI = r"C:\Windows\System32\nvidia-smi.exe"
DEBUGGER_LIBRARY = r"C:\Windows\System32\nvcudadebugger.dll"
VS_INSTALLER = r"C:\Program Files (x86)\Microsoft Visual Studio\Installer"
GENERAL_FAILURE, UNKNOWN_COMPONENT = -522190823, -529697949
# What each toolkit brings: nvcc, the highest _MSC_VER, Nsight VSE, Compute and Systems, the driver.
TOOLKITS = {
    "12.1": ("12.1.105", 1939, "2023.1.1.23089", "2023.1.1", "2023.1.2", "531.14"),
    "12.9": ("12.9.86", 1949, "2025.2.1.25125", "2025.2.1", "2025.1.3", "576.57"),
    "13.0": ("13.0.48", 1949, "2025.3.0.25168", "2025.3.0", "2025.3.2", None),
}
FILES = {
    "cudart": r"include\cuda_runtime.h",
    "thrust": r"include\thrust\version.h",
    "cuobjdump": r"bin\cuobjdump.exe",
    "nvdisasm": r"bin\nvdisasm.exe",
    "cublas": r"bin\cublas64_12.dll",
    "cublas_dev": r"include\cublas_v2.h",
    "crt": r"include\crt\host_defines.h",
    "nvvm": r"nvvm\bin\cicc.exe",
    "nvptxcompiler": r"include\nvPTXCompiler.h",
}
VISUAL_STUDIO = {
    "2017": ("15.9.28307.2094", "14.16.27023", r"Common7\IDE\VC\VCTargets"),
    "2019": ("16.11.35931.194", "14.29.30133", r"MSBuild\Microsoft\VC\v160"),
    "2022": ("17.14.36310.24", "14.44.35207", r"MSBuild\Microsoft\VC\v170"),
}
TOOLSETS = {"Microsoft.VisualStudio.Component.VC.14.29.16.11.x86.x64": "14.29.30133"}
COMPILER = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"


def toolkit_folder(release):
    return rf"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v{release}"


def _misbehave(machine, name, log):
    """Play the fault that a test asked of this installer; return the exit code for a finished install."""
    with machine.edit() as state:
        state["uptime"] += 60
    fault = state["faults"].get(name)
    if fault == "fail" or (fault == "fail under a network log-on" and not os.environ.get("STANDIN_RUNAS")):
        machine.put(log, "Checking the system\nERROR: the stand-in was told to fail\n")
        raise Exit(GENERAL_FAILURE)
    if fault == "hang":
        machine.put(log, "Installing Nsight Visual Studio Edition\n")
        time.sleep(600)
    if isinstance(fault, dict):
        with machine.edit() as state:
            state["offline_until"] = time.time() + fault.get("offline", 0)
        if fault.get("crash"):
            machine.reboot()
            os.killpg(0, signal.SIGKILL)  # the pwsh that started it, which leads a group of its own
        time.sleep(fault.get("seconds", 0))
    return fault if isinstance(fault, int) else 0


def _nvidia_setup(machine, name, arguments):
    logs = [word for word in arguments if word.startswith("-log:")]
    options, packages = parse_options([w for w in arguments if w not in logs], ("-s", "-n", "-loglevel:6"))
    if not {"-s", "-n"} <= options.keys():
        raise Exit(GENERAL_FAILURE, "stand-in: without -s and -n it would show a window or reboot")
    return packages, _misbehave(machine, name, logs[0].removeprefix("-log:") + r"\LOG.setup.exe.log")


def _register_nvidia(machine, package, version):
    machine.set_values(
        rf"{UNINSTALL}\{NVIDIA_ID}{package}",
        DisplayName=f"NVIDIA {'Grafiktreiber' if package == 'Display.Driver' else package} {version}",
        DisplayVersion=version,
        Publisher="NVIDIA Corporation",
        UninstallString=f"{NVI2},UninstallPackage {package}"
        if package.startswith(("Display", "CUDAToolkit", "CUDADevelopment"))
        else None,
    )


def _install_driver(machine, version, at_reboot=False):
    _register_nvidia(machine, "Display.Driver", version)
    machine.put_program(SMI, "nvidia_smi")
    machine.put(DEBUGGER_LIBRARY)
    machine.set_values(r"HKLM\SYSTEM\CurrentControlSet\Services\nvlddmkm", Start=3)
    with machine.edit() as state:
        state["next_driver" if at_reboot else "driver"] = version
    machine.note(f"install driver {version}")


def driver_installer(machine, image, arguments):
    packages, code = _nvidia_setup(machine, "driver", arguments)
    if packages != ["Display.Driver"] or not image["version"]:
        raise Exit(UNKNOWN_COMPONENT)
    _install_driver(machine, image["version"], at_reboot=code == 1)
    raise Exit(code)


def _install_nsight(machine, tool, version):
    """Each tool is an MSI package with an entry of its own."""
    if tool == "vse":
        name = "Nsight Visual Studio Edition"
        folder = rf"C:\Program Files (x86)\NVIDIA Corporation\{name} {version[:6]}"
        machine.put(rf"{folder}\Host\Common\Configurations\Nvda.Diagnostics.nlog")
        if version < "2025.3":
            machine.put(rf"{folder}\Monitor\Common\Nsight.Monitor.exe")
    else:
        name = f"Nsight {tool.title()}"
        folder = rf"C:\Program Files\NVIDIA Corporation\{name} {version}"
        program = {
            "compute": r"target\windows-desktop-win7-x64\ncu.exe",
            "systems": r"target-windows-x64\nsys.exe",
        }
        machine.put_program(rf"{folder}\{program[tool]}", "ncu")
    machine.set_values(
        rf"{UNINSTALL}\{{{len(tool):08}-0000-0000-{tool[0].encode().hex():0>4}-{version.replace('.', ''):0>12}}}",
        DisplayName=f"NVIDIA {name} {version}",
        DisplayVersion=version[2:],
        Publisher="NVIDIA Corporation",
        WindowsInstaller=1,
        InstallDate=machine.time.strftime("%Y%m%d"),
        StandInFolder=folder,
    )


def _install_component(machine, release, name):
    nvcc, newest_compiler, *nsight, __ = TOOLKITS[release]
    folder = toolkit_folder(release)
    if name.startswith("nsight_"):
        tool = name.removeprefix("nsight_")
        _install_nsight(machine, tool, nsight[("vse", "compute", "systems").index(tool)])
        return
    if name == "nvcc":
        machine.put_program(rf"{folder}\bin\nvcc.exe", "nvcc", version=nvcc, newest_compiler=newest_compiler)
        test = f"#if _MSC_VER < 1910 || _MSC_VER >= {newest_compiler + 1}"
        machine.put(
            rf"{folder}\include\crt\host_config.h",
            f"#if defined(_WIN32)\n{test}\n#error\n#elif _MSC_VER >= 1910\n",
        )
        machine.set_values(
            ENVIRONMENT, **{"CUDA_PATH": folder, f"CUDA_PATH_V{release.replace('.', '_')}": folder}
        )
    elif name == "sanitizer":
        machine.put_program(rf"{folder}\compute-sanitizer\compute-sanitizer.exe", "compute_sanitizer")
    elif name == "visual_studio_integration":
        places = [rf"{folder}\extras\visual_studio_integration\MSBuildExtensions"] + [
            rf"{vs['installationPath']}\{VISUAL_STUDIO[vs['year']][2]}\BuildCustomizations"
            for vs in machine.read()["visual_studio"]
            if not vs["productId"].endswith("BuildTools")
        ]
        for place in places:
            for file in (
                *(f"CUDA {release}.{kind}" for kind in ("props", "targets", "xml")),
                f"Nvda.Build.CudaTasks.v{release}.dll",
            ):
                machine.put(rf"{place}\{file}", file)
    else:
        machine.put(rf"{folder}\{FILES[name]}")
    _register_nvidia(machine, f"{name}_{release}", release)
    for group in ("Toolkit", "Development", "Runtimes", "Document"):
        _register_nvidia(machine, f"CUDA{group}_{release}", release)


def toolkit_installer(machine, image, arguments):
    release = image["version"]
    if "Display.Driver" in arguments:
        driver_installer(machine, {"version": TOOLKITS[release][-1]}, arguments)
    packages, code = _nvidia_setup(machine, "toolkit", arguments)
    if machine.read()["faults"].get("toolkit") == "exit 1 for a failure":
        raise Exit(1)
    known = {
        *FILES,
        "nvcc",
        "sanitizer",
        "visual_studio_integration",
        "nsight_vse",
        "nsight_compute",
        "nsight_systems",
    }
    if release < "13":
        known -= {"crt", "nvvm", "nvptxcompiler"}
    if not packages and TOOLKITS[release][-1]:
        _install_driver(machine, TOOLKITS[release][-1])
    if not set(packages) <= {f"{name}_{release}" for name in known}:
        raise Exit(UNKNOWN_COMPONENT)
    for package in packages or known:
        _install_component(machine, release, package.removesuffix(f"_{release}"))
    machine.note("install " + " ".join(packages))
    raise Exit(code)


def rundll32(machine, _image, arguments):
    entry, package, *switches = arguments
    if not entry.endswith("NVI2.DLL,UninstallPackage") or switches != ["-silent", "-n"]:
        raise Exit(GENERAL_FAILURE, "stand-in: these are not the documented arguments")
    machine.take_key(rf"{UNINSTALL}\{NVIDIA_ID}{package}")
    machine.note(f"uninstall {package}")
    release = package.rpartition("_")[2]
    if package == "Display.Driver":
        machine.path(SMI).unlink()
        machine.path(DEBUGGER_LIBRARY).unlink(missing_ok=True)
        with machine.edit() as state:
            state["driver"] = None
    else:
        shutil.rmtree(machine.path(toolkit_folder(release)))
        machine.set_values(
            ENVIRONMENT, **{"CUDA_PATH": None, f"CUDA_PATH_V{release.replace('.', '_')}": None}
        )
        for key in machine.read("registry"):
            if key.endswith(f"_{release}"):
                machine.take_key(key)


def msiexec(machine, _image, arguments):
    match arguments:
        case ["/i", package, "/qn", "/norestart", "/l*v", log]:
            code = _misbehave(machine, "msi", log)
            version = json.loads(machine.path(package).read_text())["version"]
            _install_nsight(machine, "vse", version)
            machine.note(f"install nsight_vse {version}")
            raise Exit(code)
        case ["/x", product, "/qn", "/norestart", "/l*v", _] if entry := machine.values(
            rf"{UNINSTALL}\{product}"
        ):
            shutil.rmtree(machine.path(entry["StandInFolder"]))
            machine.take_key(rf"{UNINSTALL}\{product}")
            machine.note(f"uninstall {entry['DisplayName']}")
        case _:
            raise Exit(1639, "Invalid command line argument.")


def _add_workloads(machine, instance, wanted):
    path = instance["installationPath"]
    workload = "VCTools" if instance["productId"].endswith("BuildTools") else "NativeDesktop"
    toolsets = [TOOLSETS[name] for name in wanted if name in TOOLSETS]
    if f"Microsoft.VisualStudio.Workload.{workload}" in wanted:
        toolsets.append(VISUAL_STUDIO[instance["year"]][1])
        wanted = [*wanted, COMPILER]
        machine.put(rf"{path}\VC\Auxiliary\Build\Microsoft.VCToolsVersion.default.txt", toolsets[-1] + "\r\n")
        machine.put_program(
            rf"{path}\VC\Auxiliary\Build\vcvars64.bat", "vcvars", default=toolsets[-1], instance=path
        )
        targets = rf"{path}\{VISUAL_STUDIO[instance['year']][2]}"
        machine.put(rf"{targets}\BuildCustomizations\masm.props")
        version = "15.0" if instance["year"] == "2017" else "Current"
        machine.put_program(rf"{path}\MSBuild\{version}\Bin\MSBuild.exe", "msbuild", targets=targets)
    for toolset in toolsets:
        machine.put(rf"{path}\VC\Tools\MSVC\{toolset}\bin\Hostx64\x64\cl.exe")
    instance["packages"] = sorted({*instance["packages"], *wanted})


def visual_studio_installer(machine, image, arguments):
    """A bootstrapper, or with no edition in its image the installed setup.exe, which has no --wait."""
    switches = (
        "--quiet",
        "--norestart",
        "--includeRecommended",
        "--noWeb",
        *["--wait"] * ("edition" in image),
    )
    options, verb = parse_options(
        arguments, switches, ("--add", "--installPath", "--productKey"), refusal=5005
    )
    if "--quiet" not in options or ("edition" in image and "--wait" not in options):
        raise Exit(5005, "stand-in: it would show a window, or return before it is done")
    code = _misbehave(
        machine, "visual_studio", rf"{machine.root}/C/Users/ansible/AppData/Local/Temp/dd_setup_errors.log"
    )
    with machine.edit() as state:
        instances = state["visual_studio"]
        if not verb:
            year, edition = image["year"], image["edition"]
            programs = (
                "Program Files" if year >= "2022" and edition != "BuildTools" else "Program Files (x86)"
            )
            path = rf"C:\{programs}\Microsoft Visual Studio\{year}\{edition}"
            if any(instance["installationPath"] == path for instance in instances):
                raise Exit(1, "stand-in: it is installed already, and needs `modify`")
            instances.append({
                "year": year, "installationPath": path, "installationVersion": VISUAL_STUDIO[year][0],
                "productId": f"Microsoft.VisualStudio.Product.{edition}", "isComplete": True, "packages": [],
                "installDate": machine.time.strftime("%Y-%m-%dT%H:%M:%SZ"),
            })  # fmt: skip
            options["--installPath"] = [path]
        instance = next(vs for vs in instances if [vs["installationPath"]] == options["--installPath"])
        entry = rf"{UNINSTALL}\{instance['year']}{instance['productId'][-4:]}".replace(
            "SOFTWARE", r"SOFTWARE\WOW6432Node"
        )
        machine.set_values(entry, DisplayName="Visual Studio", InstallLocation=instance["installationPath"])
        if verb == ["uninstall"]:
            machine.take_key(entry)
            shutil.rmtree(machine.path(instance["installationPath"]))
            instances.remove(instance)
        elif verb in ([], ["modify"]):
            _add_workloads(
                machine, instance, [name for name in options["--add"] if name not in instance["packages"]]
            )
        elif verb == ["repair"]:
            _add_workloads(machine, instance, instance["packages"])
            instance["isComplete"] = True
        else:
            raise Exit(5005)
        if code == 3010:
            instance.update(isComplete=False, isRebootRequired=True)
    machine.put_program(rf"{VS_INSTALLER}\vswhere.exe", "vswhere")
    machine.put_program(rf"{VS_INSTALLER}\setup.exe", "visual_studio_installer")
    machine.note(
        f"{verb[0] if verb else 'install'} Visual Studio {instance['year']} {instance['productId'].split('.')[-1]}"
    )
    raise Exit(code)


def vswhere(machine, _image, arguments):
    options, __ = parse_options(
        arguments, ("-all", "-prerelease", "-utf8"), ("-products", "-format", "-requires"), 87
    )
    instances = [
        {key: value for key, value in instance.items() if key not in ("year", "packages")}
        for instance in machine.read()["visual_studio"]
        if ("-products" in options or not instance["productId"].endswith("BuildTools"))
        and ("-all" in options or instance["isComplete"])
        and set(options.get("-requires", ())) <= set(instance["packages"])
    ]
    print(json.dumps(instances))
