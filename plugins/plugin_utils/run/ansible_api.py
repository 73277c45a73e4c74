"""Every use of a name of Ansible's that begins with an underscore, or that its documentation does not promise.

When a new ansible-core breaks something, look here first.
"""

import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from ansible import constants, context
from ansible._internal._datatag._tags import Origin
from ansible.errors import AnsibleConnectionFailure
from ansible.parsing.splitter import parse_kv
from ansible.parsing.vault import EncryptedString, is_encrypted_file
from ansible.plugins.action import ActionBase, reboot
from ansible.plugins.callback import default

from ..core.errors import UserError

_REBOOT_MESSAGE = "debuglab is finishing a driver or GPU change"
_REBOOT_COMMAND = (
    f'/usr/bin/env PATH=/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin shutdown -r 0 "{_REBOOT_MESSAGE}"'
)


def command_line_option(name: str) -> Any:
    return context.CLIARGS.get(name)


@cache
def _is_a_vault(path: str) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return bool(is_encrypted_file(file, count=len("$ANSIBLE_VAULT")))


def is_from_a_vault(value: Any) -> bool:
    """Whether it, or any part of it, was encrypted, by itself or with its whole file."""
    origin = Origin.get_tag(value)
    if isinstance(value, EncryptedString) or (origin and origin.path and _is_a_vault(origin.path)):
        return True
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(is_from_a_vault, parts))


def variables_in_option(text: str) -> dict[str, Any]:
    """Those of one -e that names no file, read as Ansible reads it."""
    return dict(yaml.safe_load(text) if text[:1] in ("{", "[") else parse_kv(text))


def default_inventory() -> list[str]:
    return list(constants.DEFAULT_HOST_LIST)


def folder_of_this_run() -> Path:
    """On the controller. Ansible deletes it when it exits."""
    return Path(constants.DEFAULT_LOCAL_TMP)


class OutOfTime(BaseException):
    """Not an Exception, which a connection plugin would catch, and try again."""


@contextmanager
def time_limit(seconds: int, message: str) -> Iterator[None]:
    """Ansible's own limit on a task uses the same alarm, so what is left of that is set again afterwards."""

    def expire(*_: object) -> None:
        raise OutOfTime(message)

    previous, began = signal.signal(signal.SIGALRM, expire), time.monotonic()
    of_the_task = signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)
        if of_the_task:
            signal.alarm(max(of_the_task - int(time.monotonic() - began), 1))


class _LinuxReboot(reboot.ActionModule):
    def get_distribution(self, task_vars: dict[str, Any]) -> dict[str, str]:
        """Without the module that it would run first, in whose seconds a job could start."""
        return {"name": "linux", "version": "", "family": "linux"}


class AnsibleAction(ActionBase):
    _supports_async = False
    NEEDS_CONNECTION = True
    task_vars: dict[str, Any]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._requires_connection = cls.NEEDS_CONNECTION

    @property
    def is_check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @property
    def family(self) -> str:
        return "windows" if getattr(self._connection._shell, "_IS_WINDOWS", False) else "linux"

    @property
    def is_local(self) -> bool:
        return bool(self._connection.transport == "local")

    @property
    def login(self) -> dict[str, Any]:
        """The same for every connection plugin, whose own options have different names."""
        play = self._play_context
        return {
            "address": play.remote_addr,
            "port": play.port,
            "user": play.remote_user,
            "key_file": play.private_key_file,
        }

    @property
    def prompted_passwords(self) -> list[str]:
        """From --ask-pass and --ask-become-pass, and from their files."""
        return [str(text) for text in (self._play_context.password, self._play_context.become_pass) if text]

    @property
    def variables_of_the_play(self) -> dict[str, Any]:
        """With those of the import_playbook that brought it in."""
        return dict(self._task.get_play().vars)

    @property
    def tags_of_the_import(self) -> list[str]:
        """Ansible copies the tags of an import_playbook to each play. Our plays have no tags of their own."""
        return [str(tag) for tag in self._task.get_play().tags]

    @property
    def hosts_of_the_play(self) -> list[str]:
        """The play's host patterns."""
        return [str(pattern) for pattern in self._task.get_play().hosts]

    def show(self, text: str) -> None:
        self._display.display(text)

    def warn(self, text: str) -> None:
        self._display.warning(text)

    def templated(self, value: Any) -> Any:
        return self._templar.template(value)

    def run_module(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(self._execute_module(name, dict(arguments), task_vars=self.task_vars))

    def windows_job(self, job: str, mode: str) -> dict[str, Any]:
        request = {"jid": job, "mode": mode, "_async_dir": self.get_shell_option("async_dir")}
        return self.run_module("ansible.windows.async_status", request)

    def reconnect(self) -> None:
        self._connection.reset()

    def drop_become(self) -> None:
        """For this task. `become: false` would be for every host that it is delegated to."""
        self._connection.set_become_plugin(None)

    @property
    def becomes_other_user(self) -> bool:
        return bool(self._is_become_unprivileged())

    def task_folder(self) -> str:
        """On the host, until the task ends."""
        return str(self._connection._shell.tmpdir or self._make_tmp_path())

    def remove_task_folder(self) -> None:
        self._remove_tmp_path(self._connection._shell.tmpdir)

    def upload(self, file: Path, place: str) -> None:
        self._transfer_file(str(file), place)

    def let_modules_read(self, places: Sequence[str]) -> None:
        self._fixup_perms2(list(places), execute=False)

    def reboot(self, timeout: int) -> None:
        """Ansible's own reboot, within the task that has just seen the host idle."""
        task, is_windows = self._task.copy(), self.family == "windows"
        task.action = "ansible.windows.win_reboot" if is_windows else "ansible.builtin.reboot"
        task.args = {"reboot_timeout": timeout}
        task.args |= {"msg": _REBOOT_MESSAGE} if is_windows else {"reboot_command": _REBOOT_COMMAND}
        plugin = (
            self._shared_loader_obj.action_loader.get(task.action, class_only=True)
            if is_windows
            else _LinuxReboot
        )
        result = plugin(task, self._connection, self._play_context, self._loader, self._templar).run(
            task_vars=self.task_vars
        )
        # It has this key only if it could not read the boot id, and so gave no command.
        if result.get("reboot") is False:
            raise AnsibleConnectionFailure(str(result.get("msg")))
        if result.get("failed") or result.get("unreachable"):
            raise UserError(str(result.get("msg")))


class DefaultCallback(default.CallbackModule):
    @property
    def is_verbose(self) -> bool:
        return bool(self._display.verbosity)

    def show_banner_once(self, task: Any) -> None:
        if self._last_task_banner != task._uuid:
            self._print_task_banner(task)

    def show_warnings(self, result: Any) -> None:
        self._handle_warnings_and_exception(result)

    def show_diff(self, result: Any) -> None:
        if diff := self._get_diff(result.result.get("diff") or []):
            self._display.display(f"{result.host.get_name()}:\n{diff}")
