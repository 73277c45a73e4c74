"""Provides the options and helpers for probes (functions that read facts from a host), and runs probes in parallel."""

from __future__ import annotations

import os
import pwd
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Callable, NamedTuple

from .. import ownership, process


class Context(NamedTuple):
    options: Mapping[str, Any]  # the options of the survey module

    @property
    def timeout(self) -> float:
        return float(self.options["timeout"])

    def run(self, *argv: str) -> process.Outcome:
        return process.run(argv, self.timeout)

    @property
    def ordinary_user(self) -> pwd.struct_passwd | None:
        return ownership.ordinary_user(self.options.get("user"))

    @property
    def ordinary_ids(self) -> tuple[int, list[int]]:
        """Return the uid and group ids of the unprivileged user that runs the tools in the test."""
        if user := self.ordinary_user:
            return user.pw_uid, os.getgrouplist(user.pw_name, user.pw_gid)
        return os.geteuid(), [os.getegid(), *os.getgroups()]

    def run_tool(self, *argv: str) -> tuple[process.Outcome, bool]:
        """Run a CUDA toolkit program as an ordinary user, or as root if that user gets a permission error.

        Return the result, and True if the program had to run as root.
        """
        control = ownership.control_of(argv[0])
        try:
            return self._run_in_scratch(argv, control.user if control else self.ordinary_user), False
        except OSError as error:
            if control or not (self.ordinary_user and isinstance(error, PermissionError)):
                return process.Outcome(127, str(error)), False
        try:
            return self._run_in_scratch(argv, None), True
        except OSError as error:
            return process.Outcome(127, str(error)), False

    def _run_in_scratch(self, argv: Sequence[str], user: pwd.struct_passwd | None) -> process.Outcome:
        # Use a temporary folder, because even `cuda-gdb --version` leaves a folder in TMPDIR. An audit must leave no
        # files.
        with tempfile.TemporaryDirectory(prefix="debuglab-") as scratch:
            if user:
                os.chown(scratch, user.pw_uid, user.pw_gid)
            env = {**process.environment(user), "HOME": scratch, "TMPDIR": scratch}
            return process.finish(process.start(argv, env=env, cwd=Path("/"), user=user), self.timeout)

    def output(self, *argv: str) -> str:
        """Run a command and return its output. Raise an error with the reason if the command fails or times out."""
        rc, output = self.run(*argv)
        if rc is None:
            raise TimeoutError(f"{argv[0]} gave no answer in {self.timeout:g} s")
        if rc:
            raise OSError(f"{argv[0]} exits {rc}: {output.strip()[-300:]}")
        return output


def gather(jobs: Mapping[str, Callable[[], Any]], limit: float) -> dict[str, Any]:
    """Run the functions in parallel, and return their results by name.

    The result of a function that fails or exceeds the time limit is {"error": reason}.
    """
    results: dict[str, Any] = {name: {"error": f"no answer in {limit:g} s"} for name in jobs}

    def record(name: str) -> None:
        try:
            results[name] = jobs[name]()
        except Exception as error:  # one failing function must not lose the results of the others
            results[name] = {"error": str(error) or type(error).__name__}

    # Use daemon threads, because a read from a stuck driver or NFS server never returns.
    threads = [threading.Thread(target=record, args=(name,), daemon=True) for name in jobs]
    deadline = time.monotonic() + limit
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return dict(results)
