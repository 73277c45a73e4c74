"""Finds the systemd units, scripts and udev rules that run at boot and affect the GPUs.

In this module, a job is one unit, script or rule together with the programs and settings files that it refers to. All
files of a boot job are reported if the job is a service of NVIDIA or debuglab, or if any line in those files may change
the GPUs.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .boot_commands import expand_nvidia_variables, may_change_gpus, topics_of
from .files import config_files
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
_MAX_DEPTH = 3
_GPU_UNIT_PREFIXES = ("nvidia-", "debuglab-")
# A systemd drop-in that has only these settings can't stop a service from working.
_HARMLESS_SETTING = re.compile(
    r"\[|(?:Description|Documentation|After|Before|Wants|OnFailure|Restart\w*|StartLimit\w+|Timeout\w*Sec|Nice"
    r"|Limit(?:NOFILE|MEMLOCK|CORE)|OOMScoreAdjust|CPUAffinity|Standard(?:Output|Error)|Syslog\w+|LogLevelMax)\s*="
    r"|Environment\s*=(?!.*\b(?:LD_|PATH|NV|CUDA|FM_|nvidia))"
)

Job = Mapping[Path, Sequence[str]]  # the lines of each file that one unit, script or rule uses


def _lines(file: Path) -> list[str] | None:
    """Return the file's lines without comments, or None if the file is unreadable or binary."""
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


def _files_named_in(lines: Sequence[str]) -> list[Path]:
    paths = dict.fromkeys(re.findall(r"(?<![\w/.:])/[\w.+/-]+", "\n".join(lines)))
    return [Path(path) for path in paths if not path.startswith(_VOLATILE) and os.path.isfile(path)]  # noqa: PTH113


def _is_script(file: Path) -> bool:
    return os.access(file, os.X_OK) or file.suffix in (".sh", ".py")


def _with_called_scripts(files: Sequence[Path], depth: int = _MAX_DEPTH) -> Job:
    """Return the lines of these files, and of the scripts that the files call or source."""
    job = {file: _lines(file) or [] for file in files}
    lines = [line for file, own in job.items() if _is_script(file) for line in own] if depth > 1 else []
    sourced = _files_named_in(re.findall(r"(?m)(?:^|\s)(?:\.|source) +(\S+)", "\n".join(lines)))
    called = [file for file in _files_named_in(lines) if _is_script(file) and _lines(file)]
    more = [file for file in (*sourced, *called) if file not in job]
    return {**(_with_called_scripts(more, depth - 1) if more else {}), **job}


def _rows(job: Job, since: float, new: Path | None = None, unit: str = "") -> Iterator[dict[str, Any]]:
    """Yield an entry for each file of the boot job, if the job affects the GPUs.

    `new` is the path of a systemd unit file whose unit was enabled after the last boot. The unit file `new` is reported
    as changed, even if nobody has edited it.
    """
    lines = expand_nvidia_variables([line for own in job.values() for line in own])
    names_driver = any(map(may_change_gpus, lines))
    if names_driver or unit.startswith(_GPU_UNIT_PREFIXES):
        for file in job:
            changed = file == new or changed_since(since, file)
            yield {
                "file": str(file),
                "role": "job",
                "unit": unit,
                "changed": changed,
                "names_driver": names_driver,
                "topics": topics_of(lines),
            }


def _enabled_units() -> dict[str, Path | None]:
    """Return each enabled service with the symbolic link that enables it.

    nvidia-persistenced is always included, because on Ubuntu udev starts it without such a link.
    """
    links = [link for kind in ("wants", "requires") for link in _UNITS.glob(f"*.target.{kind}/*")]
    return {"nvidia-persistenced.service": None} | {f"{link.stem}.service": link for link in links}


def _unit_rows(name: str, link: Path | None, since: float) -> Iterator[dict[str, Any]]:
    names = dict.fromkeys([name, re.sub(r"@.*\.", "@.", name)])
    candidates = [Path(folder, each) for each in names for folder in _UNIT_FOLDERS]
    if link and link.name == name:
        candidates.append(link.resolve())
    unit = next(filter(os.path.exists, candidates), None)
    if unit is None or not unit.is_file():  # the unit is missing or masked
        return
    kinds = [*names, f"{name.partition('-')[0]}-.service", "service"]
    drop_ins = config_files(f"{folder}/{kind}.d" for kind in kinds for folder in _UNIT_FOLDERS[:3])
    # For debuglab's own units, read only the drop-ins. Other checks verify those units and their programs.
    texts = {file: _lines(file) for file in (drop_ins if name.startswith("debuglab-") else (unit, *drop_ins))}
    job = {
        file: lines or []
        for file, lines in texts.items()
        if lines is None or not all(map(_HARMLESS_SETTING.match, lines))
    }
    commands = [
        line for lines in job.values() for line in lines if line.startswith(("Exec", "EnvironmentFile"))
    ]
    is_new = link and link.lstat().st_ctime >= since
    yield from _rows(
        {**_with_called_scripts(_files_named_in(commands)), **job}, since, unit if is_new else None, name
    )
    # Skip commands that begin with a minus sign, because systemd ignores it when such a program is missing.
    for program in re.findall(r"(?m)^ExecStart(?:Pre)?=(/\S+)", "\n".join(commands)):
        if name.startswith(_GPU_UNIT_PREFIXES) and not os.access(program, os.X_OK):
            yield {"file": program, "role": "missing program", "unit": name, "changed": True}


def _matching(patterns: tuple[str, ...]) -> Iterator[Path]:
    for pattern in patterns:
        with contextlib.suppress(PermissionError):
            yield from (file for file in Path("/").glob(pattern) if file.is_file())


def gpu_boot_files(since: float) -> Iterator[dict[str, Any]]:
    for name, link in _enabled_units().items():
        yield from _unit_rows(name, link, since)
    for file in _matching(_MODULE_LISTS):
        yield from _rows({file: [line for line in _lines(file) or () if line.startswith("nouveau")]}, since)
    tables = {
        file: [row for row in _lines(file) or () if row.startswith("@reboot")]
        for file in _matching(_CRON_TABLES)
    }
    for file, lines in ({file: _lines(file) or [] for file in _matching(_SCRIPTS)} | tables).items():
        scripts = list(filter(_is_script, _files_named_in(lines)))
        yield from _rows({**_with_called_scripts(scripts), file: lines}, since)
