"""A process on a host, as the survey describes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Container:
    names: tuple[str, ...]  # its own, and its pod's; none if the engine did not tell
    is_pod: bool
    started: int


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    user: str
    started: int | None = None  # in ticks since the boot
    in_slurm_job: bool = False
    container: Container | None = None
    has_context: bool | None = None  # a CUDA context; asked only of those that have a GPU open

    @property
    def container_names(self) -> tuple[str, ...]:
        return self.container.names if self.container else ()

    def __str__(self) -> str:
        where = f" in {'/'.join(self.container_names)}" if self.container_names else ""
        return f"{self.name} (pid {self.pid}, {self.user}){where}"
