"""The units, scripts and rules that run at boot and bear on the GPUs.

One bears on them if it is part of a service of NVIDIA's or ours, or if it names the driver in a command that is
not known to be harmless.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .files import layered
from .kernel import changed_since

_UNITS = Path("/etc/systemd/system")
_UNIT_FOLDERS = (
    str(_UNITS),
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)
_SCRIPTS = ("etc/rc.local", "etc/rc.d/rc.local", "etc/udev/rules.d/*.rules", "etc/tmpfiles.d/*.conf")
_MODULE_LISTS = ("etc/modules", "etc/modules-load.d/*.conf")
_CRON_TABLES = ("etc/crontab", "etc/cron.d/*", "var/spool/cron/root", "var/spool/cron/crontabs/root")
_VOLATILE = ("/dev/", "/proc/", "/run/", "/sys/", "/tmp/", "/var/")
_MAX_BYTES = 1 << 18

_NAMES_THE_DRIVER = re.compile(
    r"(?<![\w/=.-])nvidia(?:[-_](?:uvm|current|\*))?(?![\w/.-])|/(?:dev|proc/driver)/nvidia|\"nvidia"
    r"|(?<!-)nvidia-(?:smi|persiste|fabricmanager|imex|mig-|ctk)|nv-fabricmanage|libcuda\.|nouveau|(?:0x|\b)10de\b|/run/cdi"
    r"|/sys/bus/pci\S*/(?:remove|unbind|driver_override)"
)
_ONLY_READS = re.compile(
    r"(?:Description|Documentation|After|Before|Wants|Requires|PartOf|WantedBy|Condition\w+|Environment)="
    r"|(?:Exec\w+=\W*)?(?:(?:if|then|else|while|until|do|!|sudo|exec)\s+)*(?:\S*/)?"
    r"(?:\[|(?:test|grep|cat|ls|echo|printf|logger|command|which|pgrep|docker|podman|systemctl (?:is-|status))\b)"
    r"(?![^>]*>+\s*/(?!dev/null|var/log))"
)
_SMI_QUERY = re.compile(r"-[qxLidlfuhm]|--(?:query|format|list|id|loop|display|xml|help)[\w-]*|-pm 1")
# A drop-in with no other setting than these can't keep a service from doing its work.
_HARMLESS_SETTING = re.compile(
    r"\[|(?:Description|Documentation|After|Before|Wants|OnFailure|Restart\w*|StartLimit\w+|Timeout\w*Sec|Nice"
    r"|Limit(?:NOFILE|MEMLOCK|CORE)|OOMScoreAdjust|CPUAffinity|Standard(?:Output|Error)|Syslog\w+|LogLevelMax)\s*="
    r"|Environment\s*=(?!.*\b(?:LD_|PATH|NV|CUDA|FM_))"
)
_TOPICS = {"mig": r"-cgi|--create-gpu-instance|mig-parted", "devices": r'/dev/nvidia|KERNEL=="nvidia'}


def _lines(file: Path) -> list[str] | None:
    """Less the comments. None for a file that can't be read, or is no text."""
    try:
        with file.open("rb") as opened:
            start = opened.read(256)
            data = None if b"\0" in start else start + opened.read(_MAX_BYTES)
    except OSError:
        return None
    if data is None:
        return None
    lines = (line.strip() for line in data.decode(errors="replace").replace("\\\n", " ").splitlines())
    return [line.partition(" #")[0] for line in lines if line and line[0] not in "#;"]


def may_change_gpus(line: str) -> bool:
    if not _NAMES_THE_DRIVER.search(line):
        return False
    for command in map(str.strip, re.split(r"[;|`]|&&|\$\(", line)):
        before, is_smi, after = command.rpartition("nvidia-smi")
        options = re.findall(r"(?<![\w-])(?:-pm 1|--?[a-zA-Z][\w-]*)", after)
        is_query = (
            is_smi and all(map(_SMI_QUERY.fullmatch, options)) and not re.search(r"\b(rm|mv|chmod) ", before)
        )
        if _NAMES_THE_DRIVER.search(command) and not (is_query or _ONLY_READS.match(command)):
            return True
    return False


def _named_files(lines: list[str]) -> list[Path]:
    """The programs of these commands, and the scripts and settings that they are given."""
    paths = (path for line in lines for path in re.findall(r"(?<![\w/.:])/[\w.+/-]+", line))
    return [Path(path) for path in dict.fromkeys(paths) if not path.startswith(_VOLATILE)]


def _row(file: Path, role: str, lines: list[str], changed: bool, unit: str = "") -> dict[str, Any]:
    topics = [topic for topic, pattern in _TOPICS.items() if re.search(pattern, "\n".join(lines))]
    return {"file": str(file), "role": role, "unit": unit, "changed": changed, "topics": topics}


def _enabled_units() -> dict[str, Path | None]:
    """Each service, with the link that enables it. Ubuntu has udev start the persistence daemon."""
    links = [link for kind in ("wants", "requires") for link in _UNITS.glob(f"*.target.{kind}/*")]
    return {"nvidia-persistenced.service": None} | {f"{link.stem}.service": link for link in links}


def _of_unit(name: str, link: Path | None, since: float) -> Iterator[dict[str, Any]]:
    names = dict.fromkeys([name, re.sub(r"@.*\.", "@.", name)])
    candidates = [Path(folder, each) for each in names for folder in _UNIT_FOLDERS]
    if link and link.name == name:
        candidates.append(link.resolve())
    unit = next(filter(os.path.exists, candidates), None)
    if unit is None or not unit.is_file():  # gone, or masked
        return
    kinds = [*names, f"{name.partition('-')[0]}-.service", "service"]
    drop_ins = layered(f"{folder}/{kind}.d" for kind in kinds for folder in _UNIT_FOLDERS[:3])
    is_new = bool(link and link.lstat().st_ctime >= since)
    is_ours, is_of_the_gpus = name.startswith("debuglab-"), name.startswith(("nvidia-", "debuglab-"))
    # The role's checks compare our own unit, and the programs that it names, with what they should be.
    for file in drop_ins if is_ours else (unit, *drop_ins):
        lines = _lines(file)
        matters = lines is None or not all(map(_HARMLESS_SETTING.match, lines))
        if (is_of_the_gpus and matters) or any(map(may_change_gpus, lines or ())):
            changed = changed_since(since, file) or (is_new and file == unit)
            yield _row(file, "unit" if file == unit else "drop-in", lines or [], changed, name)
        commands = [line for line in lines or () if line.startswith(("Exec", "EnvironmentFile"))]
        for named in _named_files(commands):
            yield from _of_program(named, since, name, is_new and not is_of_the_gpus, is_of_the_gpus)
        # With a minus sign before it, systemd does not mind a missing program.
        for program in re.findall(r"(?m)^ExecStart(?:Pre)?=(/\S+)", "\n".join(commands)):
            if is_of_the_gpus and not os.access(program, os.X_OK):
                yield _row(Path(program), "missing program", [], True, name)


def _of_program(
    file: Path, since: float, unit: str, is_new: bool, is_needed: bool
) -> Iterator[dict[str, Any]]:
    with contextlib.suppress(PermissionError):
        if file.is_file():
            lines = _lines(file) or []
            is_script = os.access(file, os.X_OK) or file.suffix in (".sh", ".py")
            if is_needed or (is_script and any(map(may_change_gpus, lines))):
                yield _row(file, "program", lines, is_new or changed_since(since, file), unit)


def _matching(patterns: tuple[str, ...]) -> Iterator[Path]:
    for pattern in patterns:
        with contextlib.suppress(PermissionError):
            yield from (file for file in Path("/").glob(pattern) if file.is_file())


def bearing_files(since: float) -> Iterator[dict[str, Any]]:
    for name, link in _enabled_units().items():
        yield from _of_unit(name, link, since)
    for file in _matching(_MODULE_LISTS):
        if any(re.match("nouveau|nova", line) for line in _lines(file) or ()):
            yield _row(file, "script", [], changed_since(since, file))
    scripts = {file: _lines(file) or [] for file in _matching(_SCRIPTS)}
    for file in _matching(_CRON_TABLES):
        scripts[file] = [line for line in _lines(file) or () if line.startswith("@reboot")]
    for file, lines in scripts.items():
        is_new = changed_since(since, file)
        if any(map(may_change_gpus, lines)):
            yield _row(file, "script", lines, is_new)
        for named in _named_files(lines):
            yield from _of_program(named, since, "", is_new, False)
