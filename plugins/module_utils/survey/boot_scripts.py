"""The units, scripts and rules that run at boot and bear on the GPUs.

A job is one of these, with the programs and settings that it names. If the job is a service of NVIDIA's or ours, or if
any line of it may change the GPUs, then all of its files bear on them.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .boot_commands import may_change_gpus, topics_of, with_variables_filled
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
_MAX_DEPTH = 3
_OF_THE_GPUS = ("nvidia-", "debuglab-")
# A drop-in with no other setting than these can't keep a service from doing its work.
_HARMLESS_SETTING = re.compile(
    r"\[|(?:Description|Documentation|After|Before|Wants|OnFailure|Restart\w*|StartLimit\w+|Timeout\w*Sec|Nice"
    r"|Limit(?:NOFILE|MEMLOCK|CORE)|OOMScoreAdjust|CPUAffinity|Standard(?:Output|Error)|Syslog\w+|LogLevelMax)\s*="
    r"|Environment\s*=(?!.*\b(?:LD_|PATH|NV|CUDA|FM_|nvidia))"
)

Job = Mapping[Path, Sequence[str]]  # the lines of each of its files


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


def _files_named_in(lines: Sequence[str]) -> list[Path]:
    paths = dict.fromkeys(re.findall(r"(?<![\w/.:])/[\w.+/-]+", "\n".join(lines)))
    return [Path(path) for path in paths if not path.startswith(_VOLATILE) and os.path.isfile(path)]  # noqa: PTH113


def _is_script(file: Path) -> bool:
    return os.access(file, os.X_OK) or file.suffix in (".sh", ".py")


def _with_what_they_run(files: Sequence[Path], depth: int = _MAX_DEPTH) -> Job:
    """These files, and the scripts that their scripts call or source."""
    job = {file: _lines(file) or [] for file in files}
    lines = [line for file, own in job.items() if _is_script(file) for line in own] if depth > 1 else []
    sourced = _files_named_in(re.findall(r"(?m)(?:^|\s)(?:\.|source) +(\S+)", "\n".join(lines)))
    called = [file for file in _files_named_in(lines) if _is_script(file) and _lines(file)]
    more = [file for file in (*sourced, *called) if file not in job]
    return {**(_with_what_they_run(more, depth - 1) if more else {}), **job}


def _rows(job: Job, since: float, new: Path | None = None, unit: str = "") -> Iterator[dict[str, Any]]:
    """`new` is the file of a unit that has been enabled since the boot."""
    lines = with_variables_filled([line for own in job.values() for line in own])
    names_driver = any(map(may_change_gpus, lines))
    if names_driver or unit.startswith(_OF_THE_GPUS):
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
    # The role's checks compare our own unit, and the programs that it names, with what they should be.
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
        {**_with_what_they_run(_files_named_in(commands)), **job}, since, unit if is_new else None, name
    )
    # With a minus sign before it, systemd does not mind a missing program.
    for program in re.findall(r"(?m)^ExecStart(?:Pre)?=(/\S+)", "\n".join(commands)):
        if name.startswith(_OF_THE_GPUS) and not os.access(program, os.X_OK):
            yield {"file": program, "role": "missing program", "unit": name, "changed": True}


def _matching(patterns: tuple[str, ...]) -> Iterator[Path]:
    for pattern in patterns:
        with contextlib.suppress(PermissionError):
            yield from (file for file in Path("/").glob(pattern) if file.is_file())


def bearing_files(since: float) -> Iterator[dict[str, Any]]:
    for name, link in _enabled_units().items():
        yield from _of_unit(name, link, since)
    for file in _matching(_MODULE_LISTS):
        yield from _rows({file: [line for line in _lines(file) or () if line.startswith("nouveau")]}, since)
    tables = {
        file: [row for row in _lines(file) or () if row.startswith("@reboot")]
        for file in _matching(_CRON_TABLES)
    }
    for file, lines in ({file: _lines(file) or [] for file in _matching(_SCRIPTS)} | tables).items():
        scripts = list(filter(_is_script, _files_named_in(lines)))
        yield from _rows({**_with_what_they_run(scripts), file: lines}, since)
