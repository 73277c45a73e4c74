"""A process on a host, as the data collected from the host describes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Container:
    # The names of the container and of its pod. Empty if the container engine did not report them.
    names: tuple[str, ...]
    is_pod: bool
    started: int


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    user: str
    started: int | None = None  # the start time, in clock ticks since the boot
    in_slurm_job: bool = False
    container: Container | None = None
    # Whether the process has a CUDA context. The survey checks this only for processes that have a GPU device open.
    has_context: bool | None = None

    @property
    def container_names(self) -> tuple[str, ...]:
        return self.container.names if self.container else ()

    def __str__(self) -> str:
        where = f" in {'/'.join(self.container_names)}" if self.container_names else ""
        return f"{self.name} (pid {self.pid}, {self.user}){where}"
