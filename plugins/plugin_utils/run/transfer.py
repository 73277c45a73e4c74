"""Bring files from the controller to a Linux host, for the length of one task."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..core.errors import UserError
from .action import Action

_FILES_PER_LINE = 25


class TransferringAction(Action):
    def bring(self, files: Sequence[Path], lasting: bool = True) -> dict[str, str]:
        """Each file's place on the host, by its name. `lasting` ones need no copy on this machine."""
        if lasting and self.is_local and not self.becomes_other_user:
            return {file.name: str(file) for file in files}
        folder = self.task_folder()
        places = {file.name: posixpath.join(folder, file.name) for file in files}
        for number, file in enumerate(files):
            if number % _FILES_PER_LINE == 0:
                self.say(f"copying to the host: {number} of {len(files)} files")
            try:
                self.upload(file, places[file.name])
            except AnsibleConnectionFailure:
                raise
            except AnsibleError as error:
                size = sum(each.stat().st_size for each in files) >> 20
                raise UserError(
                    f"The packages, {size} MiB in all, can't be copied to {folder}. Free some space there, or name "
                    f"another folder in ansible_remote_tmp. {error.message}"
                ) from error
        self.let_modules_read([folder, *places.values()])
        return places
