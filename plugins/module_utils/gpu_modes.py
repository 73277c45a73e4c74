"""Reads and sets the modes of GPUs through nvidia-smi.

The gpu_mode role also puts this file on a host, where it runs at every boot, because the driver
forgets all but ECC. So it is one file, and imports nothing but the standard library. Any change to it
is drift on every host that has it, until the role has written the new file.
"""

from __future__ import annotations

import csv
import fnmatch
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional, Union

# MIG is False, or its instances' profiles as `layout_of` joins them, or True where it has no instance.
Mode = Union[bool, str, float]
Modes = dict[str, Optional[Mode]]

# In the order in which they are set.
FLAGS = {
    "ecc": "--ecc-config",
    "persistence": "--persistence-mode",
    "compute_mode": "--compute-mode",
    "mig": "--multi-instance-gpu",
    "power_limit": "--power-limit",
}
_FIELDS = (
    "index,uuid,pci.bus_id,persistence_mode,ecc.mode.current,ecc.mode.pending,compute_mode,"
    "mig.mode.current,mig.mode.pending,power.limit,power.min_limit,power.max_limit,name"
)
_PROFILE = re.compile(r"[0-9]g\.[0-9]{1,4}gb([+-][a-z.]+)?")
_NOT_FOUND = 6  # nvidia-smi's exit code
_SWITCHES = {"Enabled": True, "Disabled": False}
_BUS_ID = re.compile(r"(?:([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([0-9a-f]{1,2})\.([0-7])")


class GpuError(Exception):
    """nvidia-smi failed, or was asked for what a GPU can't do."""


@dataclass(frozen=True)
class Identity:
    index: int
    uuid: str
    bus_id: str
    name: str

    def matches(self, selector: str) -> bool:
        """By index, UUID, bus id, or a part of the name in which * and ? are wildcards."""
        text = selector.strip().lower()
        # A longer number is a name, such as 4090.
        if re.fullmatch(r"[0-9]{1,2}", text):
            return int(text) == self.index
        if _BUS_ID.fullmatch(text):
            return bus_address(text) == bus_address(self.bus_id)
        if text.startswith("gpu-"):
            return text == self.uuid.lower()
        # Whole words only, so that A100 does not choose an RTX A1000.
        words = re.sub(r"[\s-]+", " ", self.name.lower())
        return text == "all" or fnmatch.fnmatchcase(f" {words} ", "* " + re.sub(r"[\s-]+", " ", text) + " *")

    def __str__(self) -> str:
        return f"GPU {self.index} ({self.name})"


@dataclass(frozen=True)
class GpuState:
    identity: Identity
    current: Modes
    """None for a mode that the GPU does not have."""
    pending: Modes
    power_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Profile:
    """A kind of MIG instance. It takes `size` of the GPU's slices of memory, from one of `starts`."""

    most: int
    starts: Sequence[int]
    size: int


def layout_of(profiles: Iterable[str]) -> Mode:
    return ",".join(sorted(profiles, reverse=True)) or True


def profiles_in(layout: Mode | None) -> list[str]:
    return layout.split(",") if isinstance(layout, str) else []


def asked_layout(value: Any) -> Mode:
    """From a list or a text with commas, as people type them."""
    words = re.findall(r"[^\s,]+", ",".join(map(str, value if isinstance(value, list) else [value])).lower())
    if words in (["false"], ["no"], ["off"]):
        return False
    if not words or not all(map(_PROFILE.fullmatch, words)):
        raise GpuError(f"MIG takes false, or a list of profiles such as 3g.40gb, and not {value!r}")
    return layout_of(words)


def is_shared(layout: Mode | None) -> bool:
    """Whether a GPU instance is divided again, into compute instances such as 1c.3g.40gb."""
    return not all(map(_PROFILE.fullmatch, profiles_in(layout)))


def mig_devices(listing: str) -> dict[str, dict[str, str]]:
    """From `nvidia-smi -L`: by each GPU's UUID, the profile of each of its MIG devices, by their UUIDs."""
    return {
        uuid: {device: name for name, device in re.findall(r"MIG (\S+) +Device +\d+: \(UUID: (\S+)\)", rest)}
        for uuid, rest in re.findall(r"(?m)^GPU \d+: .*\(UUID: (\S+)\)((?:\n[ \t].*)*)", listing)
    }


def found_layout(gpu: Identity, listing: str, instances: str) -> Mode:
    """`mig -lgi` is known to have a profile's suffix, such as +me, but it needs root and lacks compute instances."""
    usable = list(mig_devices(listing).get(gpu.uuid, {}).values())
    named = re.findall(rf"(?m)^\| +{gpu.index} +MIG (\S+)", instances)
    return layout_of(named if len(named) == len(usable) and not is_shared(layout_of(usable)) else usable)


def offered_profiles(index: int, profiles: str, placements: str) -> dict[str, Profile]:
    """From `mig -lgip` and `mig -lgipp`."""
    places = {
        number: ([int(start) for start in starts.split(",")], int(size))
        for number, starts, size in re.findall(
            rf"(?m)^GPU +{index} Profile ID +(\d+) Placements? *: \{{([\d,]+)\}}:(\d+)", placements
        )
    }
    rows = re.findall(rf"(?m)^\| +{index} +MIG (\S+) +(\d+) +\d+/(\d+)", profiles)
    return {name: Profile(int(most), *places[number]) for name, number, most in rows if number in places}


def arrange(layout: Mode, offered: Mapping[str, Profile]) -> list[str]:
    """Each instance as PROFILE:START. Left to choose by itself, nvidia-smi can fail half done."""
    names = profiles_in(layout)
    for name in names:
        if name not in offered:
            raise GpuError(f"it has no MIG profile {name}, but {', '.join(offered)}")
        if names.count(name) > offered[name].most:
            raise GpuError(f"it takes at most {offered[name].most} of {name}")

    def place(rest: list[str], taken: set[int]) -> list[str] | None:
        if not rest:
            return []
        for start in offered[rest[0]].starts:
            span = set(range(start, start + offered[rest[0]].size))
            if not span & taken and (others := place(rest[1:], taken | span)) is not None:
                return [f"{rest[0]}:{start}", *others]
        return None

    if (placed := place(names, set())) is None:
        raise GpuError(f"{', '.join(names)} do not fit on it together")
    return placed


def bus_address(text: str) -> tuple[int, ...] | None:
    """sysfs and nvidia-smi spell one address in different ways."""
    match = _BUS_ID.fullmatch(text.lower())
    return tuple(int(part or "0", 16) for part in match.groups()) if match else None


def wanted_modes(
    identity: Identity, rules: Iterable[Mapping[str, Any]], modes: Iterable[str] = tuple(FLAGS)
) -> dict[str, Mode]:
    """What the rules ask of one GPU. A later rule overrides an earlier one."""
    wanted: dict[str, Mode] = {}
    for rule in rules:
        if any(identity.matches(selector) for selector in rule["gpus"]):
            wanted.update({mode: rule[mode] for mode in modes if rule.get(mode) is not None})
    return wanted


def is_due(current: Mode | None, pending: Mode | None, wanted: Mode) -> bool:
    """Whether a mode is not in place, nor waiting for a reboot. Instances can't be made until MIG is on."""
    return not wanted if current is False and pending is True else pending != wanted


def differences(gpu: GpuState, wanted: Mapping[str, Mode]) -> dict[str, Mode]:
    return {m: wanted[m] for m in FLAGS if m in wanted and is_due(gpu.current[m], gpu.pending[m], wanted[m])}


def _watts(text: str) -> float | None:
    return float(text.split()[0]) if text[:1].isdigit() else None


class Smi:
    def __init__(self, program: str = "nvidia-smi", timeout: float = 60) -> None:
        self._program = program
        self._timeout = timeout

    def _run(self, *arguments: str, may_find_nothing: bool = False) -> str:
        shown = " ".join(["nvidia-smi", *arguments])
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            try:
                process = subprocess.Popen(
                    [self._program, *arguments], stdin=subprocess.DEVNULL, stdout=output, stderr=output
                )
                code = process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                # On a sick GPU it can't be killed either, so it is not waited for.
                process.kill()
                raise GpuError(f"{shown} did not answer within {self._timeout:g} s") from None
            except OSError as error:
                raise GpuError(f"can't run nvidia-smi: {error.strerror}") from None
            output.seek(0)
            text = output.read()
        if code and not (may_find_nothing and code == _NOT_FOUND):
            raise GpuError(f"{shown} exited with {code}: {text.strip()}")
        return text

    def _rows(self, query: str, columns: int) -> list[list[str]]:
        lines = self._run(query, "--format=csv,noheader").splitlines()
        return [row for row in csv.reader(lines, skipinitialspace=True) if len(row) >= columns]

    def gpus(self) -> list[GpuState]:
        found = []
        rows = self._rows(f"--query-gpu={_FIELDS}", 13)
        has_mig = any(row[7] == "Enabled" for row in rows)
        listing = self._run("-L") if has_mig else ""
        instances = self._instances() if has_mig else ""
        for index, uuid, bus_id, persistence, ecc, pending_ecc, compute, mig, pending_mig, *rest in rows:
            limit, lowest, highest = map(_watts, rest[:3])
            identity = Identity(int(index), uuid, bus_id, ", ".join(rest[3:]))
            current: Modes = {
                "ecc": _SWITCHES.get(ecc),
                "persistence": _SWITCHES.get(persistence),
                "compute_mode": None if compute.startswith("[") else compute.lower(),
                "mig": _SWITCHES.get(mig) and found_layout(identity, listing, instances),
                "power_limit": limit,
            }
            pending = {**current, "ecc": _SWITCHES.get(pending_ecc)}
            if pending_mig != mig:
                pending["mig"] = _SWITCHES.get(pending_mig)
            found.append(
                GpuState(identity, current, pending, (lowest, highest) if lowest and highest else None)
            )
        return found

    def _instances(self) -> str:
        try:
            return self._run("mig", "-lgi")
        except GpuError:  # there are none, or we are not root
            return ""

    def profiles(self, gpu: Identity) -> dict[str, Profile]:
        """Some drivers name none while MIG is off."""
        lists = (
            self._run("mig", "-i", gpu.uuid, flag, may_find_nothing=True) for flag in ("-lgip", "-lgipp")
        )
        return offered_profiles(gpu.index, *lists)

    def jobs(self) -> dict[str, str]:
        """One compute process of each GPU that has any, by UUID."""
        rows = self._rows("--query-compute-apps=gpu_uuid,pid,process_name", 3)
        return {row[0]: f"{row[2]} (pid {row[1]})" for row in rows}

    def set(self, gpu: Identity, mode: str, value: Mode) -> None:
        if mode == "mig":
            self._set_mig(gpu, value)
        else:
            self._set(gpu, mode, value)

    def _set(self, gpu: Identity, mode: str, value: Mode) -> None:
        word = value.upper() if isinstance(value, str) else f"{value:g}"
        self._run(f"--id={gpu.uuid}", f"{FLAGS[mode]}={word}")

    def _mig(self, gpu: Identity) -> Mode:
        return (
            next((now.current["mig"] for now in self.gpus() if now.identity.uuid == gpu.uuid), None) or False
        )

    def _set_mig(self, gpu: Identity, layout: Mode) -> None:
        """In MIG mode a GPU with no instance runs nothing, so it is not left like that halfway."""
        before = self._mig(gpu)
        if is_shared(before):
            raise GpuError(f"{gpu} has compute instances that could not be put back: {before}")
        try:
            self._lay_out(gpu, layout)
        except GpuError as error:
            try:
                if self._mig(gpu) != before:
                    self._lay_out(gpu, before)
            except GpuError as second:
                raise GpuError(f"{gpu}: {error}; and its MIG layout was not put back: {second}") from None
            raise GpuError(f"{gpu} keeps its MIG layout: {error}") from None
        if not layout and self._mig(gpu):  # until the reboot
            self._create(gpu, before)

    def _lay_out(self, gpu: Identity, layout: Mode) -> None:
        if self._mig(gpu):
            for flag in ("-dci", "-dgi"):
                self._run("mig", "-i", gpu.uuid, flag, may_find_nothing=True)
        self._set(gpu, "mig", bool(layout))
        if layout and self._mig(gpu):
            self._create(gpu, layout)

    def _create(self, gpu: Identity, layout: Mode) -> None:
        if profiles_in(layout):
            self._run("mig", "-i", gpu.uuid, "-cgi", ",".join(arrange(layout, self.profiles(gpu))), "-C")

    def reset(self, gpu: Identity) -> None:
        self._run(f"--id={gpu.uuid}", "--gpu-reset")


def _remember(record: Path, gpu: GpuState, modes: Iterable[str]) -> None:
    """Note each mode as it was first found, so that the role can put it back."""
    content: dict[str, Any] = json.loads(record.read_text()) if record.exists() else {"format": 1, "gpus": {}}
    known = content["gpus"].get(gpu.identity.uuid, {})
    if new := {mode: gpu.pending[mode] for mode in modes if mode not in known}:
        content["gpus"][gpu.identity.uuid] = {**known, **new}
        record.parent.mkdir(exist_ok=True)
        with record.with_suffix(".new").open("w") as draft:
            draft.write(json.dumps(content, indent=1, sort_keys=True) + "\n")
            draft.flush()
            os.fsync(draft.fileno())
        record.with_suffix(".new").replace(record)


def apply_at_boot(smi: Smi, rules: Sequence[Mapping[str, Any]], record: Path) -> list[str]:
    """Set every GPU's modes. One failure keeps nothing else from being set; all are returned."""
    failures = []
    for gpu in smi.gpus():
        changes = differences(gpu, wanted_modes(gpu.identity, rules))
        changes = {mode: value for mode, value in changes.items() if gpu.current[mode] is not None}
        try:
            _remember(record, gpu, changes)
        except (OSError, ValueError, KeyError) as error:
            failures.append(f"can't update {record}: {error}")
        for mode, value in changes.items():
            try:
                smi.set(gpu.identity, mode, value)
                # ECC could not be set before the driver's first start; a reset saves a second reboot.
                if mode == "ecc" and gpu.identity.uuid not in smi.jobs():
                    smi.reset(gpu.identity)
            except GpuError as error:
                failures.append(str(error))
    return failures


def main(rules_file: str, record_file: str) -> None:
    try:
        failures = apply_at_boot(Smi(), json.loads(Path(rules_file).read_text())["rules"], Path(record_file))
    except GpuError as error:
        failures = [str(error)]
    raise SystemExit("\n".join(failures) or 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
