"""The logon sessions, the display adapters and the Nsight Monitor of a Windows host."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self
from xml.etree import ElementTree


@dataclass(frozen=True)
class Session:
    id: int
    user: str
    sid: str
    at_console: bool  # False for a Remote Desktop session or a disconnected session


@dataclass(frozen=True)
class Sessions:
    PROBE: ClassVar[str] = "sessions"
    all: tuple[Session, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(tuple(Session(row["id"], row["user"], row["sid"], row["console"]) for row in raw))


@dataclass(frozen=True)
class Displays:
    PROBE: ClassVar[str] = "displays"
    others: tuple[str, ...]  # the non-NVIDIA graphics cards that drive a screen

    @classmethod
    def parse(cls, raw: Any) -> Self:
        # Count only PCI devices, which excludes the virtual display adapter of Remote Desktop.
        cards = [row for row in raw if row["active"] and (row["device"] or "").startswith("PCI\\")]
        return cls(tuple(row["name"] for row in cards if "VEN_10DE" not in row["device"]))


@dataclass(frozen=True)
class LogonTask:
    command: str
    arguments: str
    # True if the task is enabled, starts at logon on the user's desktop, and has no time limit.
    runs_at_logon: bool
    # The user that the task runs as, and the users whose logon starts it. Each is a SID or an account name, in lower
    # case.
    users: frozenset[str]
    group: str  # the group whose members the task runs as, in lower case
    runs_in_parallel: bool

    @classmethod
    def parse(cls, xml: str) -> Self:
        task = ElementTree.fromstring(xml)
        triggers = task.findall("{*}Triggers/{*}LogonTrigger")
        group = task.findtext("{*}Principals/{*}Principal/{*}GroupId", "")
        logon_type = task.findtext("{*}Principals/{*}Principal/{*}LogonType")
        return cls(
            task.findtext("{*}Actions/{*}Exec/{*}Command", ""),
            task.findtext("{*}Actions/{*}Exec/{*}Arguments", ""),
            task.findtext("{*}Settings/{*}Enabled") != "false"
            and any(trigger.findtext("{*}Enabled") != "false" for trigger in triggers)
            and (bool(group) or logon_type == "InteractiveToken")
            and task.findtext("{*}Settings/{*}ExecutionTimeLimit") == "PT0S",
            frozenset((user.text or "").lower() for user in task.findall(".//{*}UserId")),
            group.lower(),
            task.findtext("{*}Settings/{*}MultipleInstancesPolicy") == "Parallel",
        )


@dataclass(frozen=True)
class MonitorProcess:
    session: int
    ports: tuple[int, ...]


@dataclass(frozen=True)
class Monitor:
    PROBE: ClassVar[str] = "monitor"
    processes: tuple[MonitorProcess, ...]
    port_owners: Mapping[int, int]  # the pid of the process that listens on each port
    # By name: debuglab's scheduled tasks, and any other task that starts the Nsight Monitor.
    tasks: Mapping[str, LogonTask]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        def ports(pid: int) -> tuple[int, ...]:
            return tuple(sorted({row["port"] for row in raw["listeners"] if row["pid"] == pid}))

        return cls(
            tuple(MonitorProcess(row["session"], ports(row["pid"])) for row in raw["processes"]),
            {row["port"]: row["pid"] for row in raw["listeners"]},
            {name: LogonTask.parse(xml) for name, xml in raw["tasks"].items()},
        )
