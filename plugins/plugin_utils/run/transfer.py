"""Copy files from the controller to a Linux host. The copies on the host are deleted when the Ansible task ends."""

import posixpath
import time
from collections.abc import Sequence
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..core.errors import UserError
from .action import Action

_PROGRESS_SECONDS = 3


class TransferringAction(Action):
    def bring(self, files: Sequence[Path], lasting: bool = True) -> dict[str, str]:
        """Return each file's path on the host, by name.

        If the host is the controller itself, `lasting` (not temporary) files are not copied, unless the task becomes
        another user.
        """
        if lasting and self.is_local and not self.becomes_other_user:
            return {file.name: str(file) for file in files}
        folder = self.task_folder()
        places = {file.name: posixpath.join(folder, file.name) for file in files}
        next_line = 0.0
        for number, file in enumerate(files, 1):
            if time.monotonic() >= next_line:
                self.say(f"copying to the host: file {number} of {len(files)}")
                next_line = time.monotonic() + _PROGRESS_SECONDS
            try:
                self.upload(file, places[file.name])
            except AnsibleConnectionFailure:
                raise
            except AnsibleError as error:
                size = sum(each.stat().st_size for each in files) >> 20
                raise UserError(
                    f"The packages ({size} MiB) can't be copied to {folder}. Free some space there, or name "
                    f"another folder in ansible_remote_tmp. {error.message}"
                ) from error
        self.make_readable_for_modules([folder, *places.values()])
        return places
