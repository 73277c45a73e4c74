"""The `debuglab connect` command writes the settings for debugging on another machine, the target."""

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.module_utils.containers.engines import DEBUG_FLAGS, IMAGE
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.link import Link
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.writing import replace_file
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import has_survey, load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.text import plain
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.containers import wanted_engines
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.pair import devcontainer
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.pair.ide_settings import Session
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.pair.pairs import PairHost
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions.releases import has_monitor

from ..doctor.files import Text, read_text, rewrite
from . import ALL_WELL, HAS_FINDINGS, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("host", metavar="HOST", help="the target: a host from your inventory, or any host that ssh can reach")
    add(
        "--project",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the project folder to write the settings to (default: the current folder)",
    )
    add(
        "--program",
        type=Path,
        metavar="FILE",
        help="the program to debug (default: the newest CUDA program in the project)",
    )
    add("--args", default="", metavar="TEXT", help="the program's arguments, written as in a shell")
    add(
        "--debugger",
        metavar="FILE",
        help="the cuda-gdb to run on this machine (default: one with the same CUDA release as the target)",
    )
    add(
        "--server",
        metavar="FILE",
        help="the path of cuda-gdbserver on the target, if it is not in a usual folder",
    )
    add("--user", metavar="NAME", help="your account on the target (default: the account that ssh would use)")
    add(
        "--ssh-option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="pass this option to ssh with -o; may be repeated",
    )
    add(
        "--port",
        type=int,
        help="connect the debugger through this TCP port instead of SSH; the port has no authentication",
    )
    add(
        "--container",
        metavar="IMAGE",
        help="debug in a container of this image on HOST: print the run command, and write devcontainer.json",
    )
    add(
        "--engine",
        choices=DEBUG_FLAGS,
        help="the container engine for --container (default: the first one in the inventory, or else docker)",
    )
    add(
        "--reports",
        type=Path,
        default=Path("reports"),
        metavar="DIR",
        help="the folder where the playbooks saved their reports (default: reports)",
    )


def run(arguments: argparse.Namespace) -> int:
    target = None
    # Usually only the administrator has saved surveys, so the command must also work without one.
    if not arguments.server and has_survey(arguments.reports, arguments.host):
        target = PairHost(arguments.host, *load_survey(arguments.reports, arguments.host))
    if arguments.container:
        lines, problems = _for_container(target, arguments)
    elif target and not target.is_linux:
        lines, problems = _for_windows(target)
    else:
        lines, problems = _for_linux(target, arguments)
    say("\n".join(map(plain, [*lines, *(f"But: {problem}" for problem in problems)])))
    return HAS_FINDINGS if problems else ALL_WELL


def _for_windows(target: PairHost) -> tuple[list[str], list[str]]:
    """Return the steps to follow in Visual Studio.

    No .nvuser file is written, because its format is not documented.
    """
    nsight = target.nsight
    if nsight and not has_monitor(nsight):
        return [], [f"Nsight {nsight} on {target.name} debugs only locally. Run Visual Studio there."]
    steps = [
        "In Visual Studio, right-click the project > Nsight User Properties > Launch, and enter:",
        f"    Connection name: {target.link.address}",
        f"In Nsight's options, set the port to that of the Nsight Monitor, {target.desired['nsight_monitor_port']}.",
        "To debug on the machine where Visual Studio runs, the connection name is localhost.",
        f"Then check the project: debuglab doctor . --target {shlex.quote(target.name)}",
    ]
    return steps, [] if nsight else [
        f"{target.name} had no Nsight when a playbook last examined it. "
        f"To install Nsight, run provision.yml for {target.name}."
    ]


def _for_container(target: PairHost | None, arguments: argparse.Namespace) -> tuple[list[str], list[str]]:
    image, named = arguments.container, wanted_engines(target.desired) if target else []
    engine = arguments.engine or next((name for name in named if name in DEBUG_FLAGS), "docker")
    if not IMAGE.fullmatch(image):
        raise UserError(f"{image!r} is not the name of an image")
    if not arguments.project.is_dir():
        raise UserError(f"{arguments.project} is not a folder")
    merge = partial(devcontainer.merged, engine=engine, image=image)
    lines = [
        *_merge({arguments.project / devcontainer.FILE: merge}, arguments.project),
        "",
        f"On {arguments.host}:  {shlex.join(devcontainer.run_command(engine, image))}",
        "           The image needs cuda-gdb and a writable /tmp. NVIDIA's devel images include cuda-gdb.",
        f"VS Code:   open this project on {arguments.host} over SSH, then Dev Containers: Reopen in Container",
        *(["           Set dev.containers.dockerPath to podman first."] if engine == "podman" else []),
    ]
    is_unnamed = target and engine not in named
    return lines, [
        f"gpu_containers_runtimes does not name {engine} for {arguments.host}."
    ] if is_unnamed else []


def _for_linux(target: PairHost | None, arguments: argparse.Namespace) -> tuple[list[str], list[str]]:
    if sys.platform == "win32":
        raise UserError("cuda-gdb runs only on Linux: run this in WSL, or on the target through a remote IDE")
    from ..doctor.binary.search import newest_program
    from ..doctor.discovery import local_debugger
    from ..doctor.target_login import ask_target, own_link

    folder = Path(os.path.abspath(arguments.project))  # noqa: PTH100 (links are kept)
    if not folder.is_dir():
        raise UserError(f"{arguments.project} is not a folder")
    if arguments.port is not None and not 0 < arguments.port < 1 << 16:
        raise UserError("--port takes a number from 1 to 65535")
    link = own_link(target.link, arguments.user) if target else Link(arguments.host, user=arguments.user)
    ssh = link.ssh([f"-o{option}" for option in arguments.ssh_option])
    server, target_gdb = (target.server, target.tool("cuda-gdb")) if target else (arguments.server, None)
    # Another account can't use a toolkit that is in the administrator's home folder.
    if not server or (target and link.user != target.link.user and server.startswith(("/home/", "/root/"))):
        try:
            server, target_gdb = ask_target(ssh)
        except UserError as error:
            raise UserError(
                f"{arguments.reports} has no survey (saved facts) of {arguments.host} that applies to your "
                f"account. debuglab also tried to ask the host over SSH, but {error} "
                "Give the path of the target's cuda-gdbserver with --server."
            ) from error
    release = target_gdb.version.release if target_gdb and target_gdb.version else None
    local_gdb = local_debugger(arguments.debugger, release)
    program = (
        arguments.program.absolute() if arguments.program else newest_program(folder) or folder / "a.out"
    )
    session = Session(
        host=arguments.host,
        folder=folder,
        program=program,
        arguments=_split(arguments.args),
        debugger=local_gdb.path if local_gdb else arguments.debugger or "/usr/local/cuda/bin/cuda-gdb",
        ssh=ssh,
        server=server,
        address=link.address.rpartition("@")[2],
        port=arguments.port,
    )
    problems = []
    if target and not target_gdb:
        problems.append(f"{target.name} had no cuda-gdb or cuda-gdbserver when a playbook last examined it.")
    if not local_gdb or not local_gdb.version:
        problems.append(f"this machine has no working cuda-gdb{f'; it needs {release}' if release else ''}.")
    elif release and local_gdb.version.release != release:
        problems.append(
            f"cuda-gdb here is {local_gdb.version.release} and the target's is {release}; they must match."
        )
    account = f"Account:   {link.user or 'the default account of ssh; choose another with --user'}"
    return [*_write(session), "", account, *_how_to_start(session)], problems


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UserError(f"--args can't be split into words: {error}") from error


def _write(session: Session) -> list[str]:
    given = f"{session.title} {session.serve_command} {session.debugger} {session.address}"
    if not given.isprintable() or "${" in given:
        raise UserError(
            "a name, path or argument holds a control character or ${, which can't be written to the settings files"
        )
    return _merge(session.files(), session.folder)


def _merge(files: Mapping[Path, Callable[[str], str]], folder: Path) -> list[str]:
    """Merge the new settings into each file. If one file can't be merged, write none of them."""
    merged = {}
    for path, merge in files.items():
        old = read_text(path) if path.exists() else Text("")
        try:
            merged[path] = old, replace(old, content=merge(old.content))
        except ValueError as error:
            raise UserError(
                f"the new settings can't be merged into {path}, so nothing was written: {error}"
            ) from error
    lines = []
    for path, (old, new) in merged.items():
        if new != old and path.exists():
            rewrite(path, new.encode())
        elif new != old:
            replace_file(path, new.encode(), 0o777 if path.suffix == ".sh" else 0o666)
        lines.append(f"{'unchanged' if new == old else 'wrote':<9} {path.relative_to(folder)}")
    return lines


def _how_to_start(session: Session) -> list[str]:
    missing = "" if session.program.exists() else " (not built yet; name another with --program)"
    lines = [f"Program:   {session.program}{missing}"]
    if session.port:
        lines.append(f"First:     {session.serve_command}")
        lines.append(
            f"           Until you connect, anyone who can reach port {session.port} can run code as you."
        )
    return [
        *lines,
        f"cuda-gdb:  {shlex.join([session.debugger, '-x', str(session.commands_file)])}, then `break` and `continue`",
        f'VS Code:   Run and Debug > "{session.title}" (needs Nsight Visual Studio Code Edition)',
        *([] if session.port else [f"           The program's output goes to .debuglab/{session.stem}.log"]),
        f'CLion:     Run > Debug > "{session.title}"',
    ]
