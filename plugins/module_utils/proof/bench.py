"""Where a proof runs: a scratch folder, an ordinary user, the tools, and one visible GPU."""

from __future__ import annotations

import contextlib
import os
import pwd
import secrets
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import process
from ..cause import Cause
from ..conda_folder import Folder
from ..ownership import control_of
from . import program

_INHERITED = ("LD_LIBRARY_PATH", "TMPDIR", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
_TIDY_SECONDS = 10


class NoSuchUser(Exception):
    pass


class Failure(Exception):
    """A proof failed at a stage.

    `cause` is the host's own guess. The controller searches `output` for a known error message, and prefers
    the cause of that message. `transcript` is the unfiltered text that is shown to the user.
    """

    def __init__(self, stage: str, output: str, guess: Cause | None = None) -> None:
        super().__init__(stage)
        last_lines = " ".join(output.strip().splitlines()[-3:])[-300:] or "no output"
        self.stage, self.output, self.transcript = stage, output, output
        self.cause = guess or Cause(
            "unexpected", f"It said: {last_lines}", "Run the tool by hand on the host."
        )


def certain_failure(stage: str, transcript: str, cause: Cause) -> Failure:
    """Return a failure whose cause the controller will not replace."""
    failure = Failure(stage, "", cause)
    failure.transcript = transcript
    return failure


def out_of_time(stage: str, output: str, seconds: float) -> Failure:
    meaning = f"It did not end within {seconds:g} s."
    remedy = "Look for a stuck GPU in the kernel's log; on a slow host, raise verify_proof_timeout."
    return Failure(stage, output, Cause("timeout", meaning, remedy))


def fresh_seed() -> int:
    return 1 + secrets.randbelow(program.LARGEST_SEED)


def owner_of(tools: Mapping[str, str]) -> pwd.struct_passwd | None:
    """Tools that an ordinary user can change run as that user: never as root, nor as someone who may use sudo."""
    return next((control.user for control in map(control_of, tools.values()) if control), None)


def ordinary_user(name: str | None) -> pwd.struct_passwd | None:
    """Whom root should become. Anyone else is an ordinary user already."""
    if os.geteuid() != 0:
        return None
    invoker = os.environ.get("SUDO_USER", "root")
    name = name or (invoker if invoker != "root" else "nobody")
    with contextlib.suppress(KeyError):
        if (user := pwd.getpwnam(name)).pw_uid != 0:
            return user
    raise NoSuchUser(f"{name} is not an ordinary user on this host. Name one in verify_user.")


class Bench(NamedTuple):
    folder: Path
    tools: Mapping[str, str]
    user: pwd.struct_passwd | None
    seconds: float
    visible: str | None = None  # CUDA_VISIBLE_DEVICES
    group: str | None = None  # the only one that may profile

    def start(self, stage: str, argv: Sequence[str]) -> subprocess.Popen[bytes]:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # The debugger finds cuobjdump and nvdisasm on the PATH, and starts the program through a shell.
        beside = dict.fromkeys(str(Path(tool).parent) for tool in self.tools.values())
        env.update(PATH=os.pathsep.join([process.search_path(), *beside]), SHELL="/bin/sh")
        env.update(HOME=str(self.folder), LC_ALL="C")
        # The debugger uses the shared TMPDIR, as a person's would. Nsight Compute would leave a lock there.
        if argv[0] != self.tools.get("cuda-gdb") and Path(argv[0]).parent != self.folder:
            env["TMPDIR"] = str(self.folder)
        if self.visible is not None:
            env["CUDA_VISIBLE_DEVICES"] = self.visible
        try:
            return process.start(argv, env=env, cwd=self.folder, user=self.user, stdin=subprocess.PIPE)
        except OSError as error:
            who = self.user.pw_name if self.user else "this user"
            meaning = f"{who} can't run {argv[0]}: {error.strerror}."
            remedy = "Put the toolkit where ordinary users can read it, and TMPDIR where programs may run."
            raise Failure(stage, "", Cause("cannot_run", meaning, remedy)) from error

    @contextlib.contextmanager
    def running(self, stage: str, argv: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
        started = self.start(stage, argv)
        try:
            yield started
        finally:
            process.end(started)

    def run(self, stage: str, *argv: str) -> process.Outcome:
        with self.running(stage, argv) as started:
            outcome = process.finish(started, self.seconds)
        if outcome.rc is None:
            raise out_of_time(stage, outcome.output, self.seconds)
        return outcome

    def build(self, flags: Sequence[str]) -> str:
        """The program's path. It is built once for each set of flags."""
        binary = self.folder / f"proof{''.join(filter(str.isalnum, ''.join(flags)))[:100]}"
        if not binary.exists():
            compiler = Folder(Path(self.tools["nvcc"]).parent.parent).host_compiler()
            host = [f"-ccbin={compiler}"] if compiler else []
            rc, output = self.run(
                "build", self.tools["nvcc"], *host, *flags, "-o", binary.name, program.FILE_NAME
            )
            if rc:
                raise Failure("build", output)
        return str(binary)


@contextlib.contextmanager
def set_up(tools: Mapping[str, str], user: pwd.struct_passwd | None, seconds: float) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="debuglab-proof-") as name:
        source = Path(name, program.FILE_NAME)
        source.write_text(program.SOURCE)
        if user:
            for path in (source, name):
                os.chown(path, user.pw_uid, user.pw_gid)
        with tidying_debugger_folder(user):
            yield Bench(Path(name), tools, user, seconds)


@contextlib.contextmanager
def tidying_debugger_folder(user: pwd.struct_passwd | None) -> Iterator[None]:
    """cuda-gdb leaves a folder named by its process id, which locks out the next user who gets that id."""
    shared = Path(os.environ.get("TMPDIR", "/tmp"), "cuda-dbg")
    uid = user.pw_uid if user else os.geteuid()
    existed, before = shared.exists(), set(shared.glob("[0-9]*"))
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            for folder in set(shared.glob("[0-9]*")) - before:
                if folder.lstat().st_uid == uid and not Path("/proc", folder.name, "exe").exists():
                    # As the user, since anyone can make the shared folder a link.
                    process.run(["rm", "-rf", "--", str(folder)], _TIDY_SECONDS, user=user)
            if not existed:
                shared.rmdir()
