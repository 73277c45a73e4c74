"""python -m tests.windows_standin pwsh | start FOLDER [pc | runner] | stop FOLDER

pwsh installs PowerShell from conda-forge into the tests' cache. start serves a new stand-in PC in the
background and writes FOLDER/inventory.json for it; stop ends that. A runner imitates a hosted runner of
GitHub Actions, and takes its desired state from molecule/windows_runner/inventory.
"""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from .powershell import CACHE, find_pwsh


async def install_pwsh():
    import rattler

    records = await rattler.solve(
        ["conda-forge"], ["powershell>=7.5"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, CACHE / "pwsh", show_progress=False)


@contextlib.contextmanager
def lab_pc(folder):
    from .classroom import HOST, Classroom

    with Classroom(folder) as classroom:
        # Visual Studio asks for a reboot, which has to be the same one as that of TDR, ECC and the counters.
        classroom.machine.fault(visual_studio=3010, boot_seconds=2)
        classroom.machine.set_values(r"HKLM\SYSTEM\CurrentControlSet\Control\GraphicsDrivers", TdrDelay=4)
        yield HOST, classroom.endpoint.variables | classroom.variables


def _apply_runner_image(machine):
    from .programs import Exit
    from .programs.installers import visual_studio_installer

    arguments = ["--quiet", "--wait", "--add", "Microsoft.VisualStudio.Workload.NativeDesktop"]
    with contextlib.suppress(Exit):
        visual_studio_installer(machine, {"year": "2022", "edition": "Enterprise"}, arguments)
    with machine.edit() as state:
        state.update(caption="Microsoft Windows Server 2022 Datacenter", version="10.0.20348", product_type=3)
    (machine.root / "journal").unlink()


@contextlib.contextmanager
def hosted_runner(folder):
    """A server with Visual Studio and no GPU. Nobody is logged on, so only the inventory prevents a reboot."""
    from .classroom import Classroom, sha256
    from .machine import Machine

    machine = Machine.create(folder / "pc", cards=())
    _apply_runner_image(machine)
    with Classroom(folder, machine) as classroom:
        installer = {
            "cuda_toolkit_installer": classroom.url("cuda_12.9.exe"),
            "cuda_toolkit_checksum": sha256("cuda_12.9.exe"),
        }
        yield "runner", classroom.endpoint.variables | installer


KINDS = {"pc": lab_pc, "runner": hosted_runner}


def serve(folder, kind):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with KINDS[kind](folder) as (name, variables):
        host = variables | {"debuglab_report_dir": str(folder / "reports")}
        (folder / "draft.json").write_text(json.dumps({"all": {"hosts": {name: host}}}))
        (folder / "draft.json").replace(folder / "inventory.json")
        signal.pause()


def start(folder, kind="pc"):
    stop(folder)
    folder.mkdir(parents=True)
    with (folder / "log").open("w") as log:
        command = [sys.executable, "-m", __package__, "serve", folder, kind]
        server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    (folder / "pid").write_text(str(server.pid))
    while not (folder / "inventory.json").exists():
        if server.poll() is not None:
            sys.exit((folder / "log").read_text())
        time.sleep(0.1)


def stop(folder):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        pid = int((folder / "pid").read_text())
        # The id may be another process's by now.
        if str(folder).encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
            os.kill(pid, signal.SIGTERM)
    shutil.rmtree(folder, ignore_errors=True)


match sys.argv[1:]:
    case ["pwsh"]:
        if not find_pwsh():
            asyncio.run(install_pwsh())
        print(find_pwsh(), flush=True)
        # rattler's threads can crash an interpreter that is shutting down.
        os._exit(0)
    case ["start" | "stop" as command, folder]:
        {"start": start, "stop": stop}[command](Path(folder).absolute())
    case ["start" | "serve" as command, folder, kind] if kind in KINDS:
        {"start": start, "serve": serve}[command](Path(folder).absolute(), kind)
    case _:
        sys.exit(__doc__)
