"""The undo records: what debuglab found on a host and what it changed there, so that it can put things back.

An undo record can't be made again, so a damaged one is an error and is never read as empty. This file does no
I/O. Hosts read and write the records through state.py, and the controller reads them from a survey.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

from . import formats
from .shapes import ShapeError, load

FOLDER = "/var/lib/debuglab"

T = TypeVar("T")


class DamagedRecord(OSError):
    pass


def record_text(content: Mapping[str, Any], sort_keys: bool = True) -> str:
    """The text of any record of ours, with its format number. Sorted keys let a role compare it with the host's."""
    return json.dumps({"format": formats.RECORD, **content}, indent=1, sort_keys=sort_keys) + "\n"


@dataclass(frozen=True)
class UndoRecord(Generic[T]):
    path: str
    shape: type[T]

    def parse(self, text: str) -> T:
        try:
            content = json.loads(text)
        except ValueError:
            raise DamagedRecord(f"{self.path} is damaged: it is not whole JSON") from None
        if not isinstance(content, dict) or content.pop("format", None) != formats.RECORD:
            raise DamagedRecord(
                f"{self.path} is damaged, or is from a newer debuglab: its format is not {formats.RECORD}"
            )
        try:
            return load(self.shape, content)
        except ShapeError as error:
            raise DamagedRecord(f"{self.path} is damaged: {error}") from None


class WrittenFile(TypedDict):
    texts: list[str]  # the SHA-256 of each text that we wrote
    replaced: bool  # whether it replaced somebody else's file


class _AddedPackages(TypedDict):
    packages: dict[str, list[str]]  # by role


class PackageLedger(_AddedPackages, total=False):
    files: list[str]
    written: dict[str, WrittenFile]  # those of the files that we wrote ourselves
    unfinished: list[str]  # the packages of a transaction that began and did not end


class ClaimHeader(TypedDict):
    """rollout/claim.py declares the whole claim."""

    run: str
    baseline: dict[str, Any]


class EnabledServices(TypedDict):
    enabled: list[str]


class GpuModes(TypedDict):
    gpus: dict[str, dict[str, Any]]  # by UUID, each mode as it was. gpu_modes.py adds to this at boot.


class _EngineFile(TypedDict):
    had_file: bool


class EngineChange(_EngineFile, total=False):
    daemon: str  # identifies the containerd process that ran before the change


AccessSettings = TypedDict(
    "AccessSettings",
    {
        "users": list[str],
        "temp_folder": str,
        "kernel.perf_event_paranoid": int,
        "kernel.yama.ptrace_scope": int,
    },
    total=False,
)


def path_of(role: str) -> str:
    """Where a role keeps what it found on a Linux host."""
    return f"{FOLDER}/found-{role}.json"


LEDGER = UndoRecord(f"{FOLDER}/packages.json", PackageLedger)
CLAIM = UndoRecord(f"{FOLDER}/change.json", ClaimHeader)
DRIVER = UndoRecord(path_of("nvidia_driver"), EnabledServices)
GPU_MODE = UndoRecord(path_of("gpu_mode"), GpuModes)
CONTAINERS = UndoRecord(path_of("gpu_containers"), dict[str, EngineChange])
ACCESS = UndoRecord(path_of("debug_access"), AccessSettings)
# Every survey returns these.
SURVEYED: tuple[UndoRecord[Any], ...] = (LEDGER, CLAIM, DRIVER, GPU_MODE, CONTAINERS, ACCESS)
