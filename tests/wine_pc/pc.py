"""Run Ansible's tasks on the PC, and look at the PC with Wine's own programs."""

import json
import re
import shutil
from pathlib import Path, PureWindowsPath

import ansible
import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.variables import resolve
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import survey_request

from tests.playbooks import ROOT, play
from tests.windows_hosts import CONFORMING
from tests.wine import RunningWine, why_no_wine

from . import software
from .console import PWSH, run_in_console

TOOLKIT = rf"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v{software.RELEASE}"
USER, HOME = "S-1-5-21-0-0-0-1000", r"C:\users\root"  # Wine's one account
_ADD_TYPE = Path(ansible.__file__).parent / "module_utils/powershell/Ansible.ModuleUtils.AddType.psm1"
# ansible-core 2.19 compiles C# with Windows' own kind of debug symbols, which Wine can't write.
# Ansible prefers a file in the folder module_utils beside the playbook to its own.
_EMIT = "$compilation.Emit($code_ms, $pdb_ms"
_PORTABLE = "[Microsoft.CodeAnalysis.Emit.EmitOptions]::new().WithDebugInformationFormat('PortablePdb')"


class WinePc(RunningWine):
    def __enter__(self):
        shutil.copytree(software.powershell(), self.folder / "powershell")
        super().__enter__()
        shutil.copytree(software.toolkit(), self.path(TOOLKIT))
        (self.scratch / "module_utils").mkdir()
        (self.scratch / "module_utils" / _ADD_TYPE.name).write_text(
            _ADD_TYPE.read_text().replace(f"{_EMIT})", f"{_EMIT}, $null, $null, $null, {_PORTABLE})")
        )
        host = {
            "ansible_connection": "wine",
            "ansible_pwsh_interpreter": PWSH,
            "wine_launcher": self.launcher,
            "wine_folder": str(self.folder),
        }
        (self.scratch / "inventory.json").write_text(json.dumps({"all": {"hosts": {"pc": host}}}))
        return self

    def path(self, windows_path):
        """Return this machine's path of a file on drive C:. The case of the letters must be right."""
        return self.drive.joinpath(*PureWindowsPath(windows_path).parts[1:])

    def write(self, windows_path, content):
        self.path(windows_path).parent.mkdir(parents=True, exist_ok=True)
        self.path(windows_path).write_bytes(content)
        return windows_path

    def pwsh(self, arguments):
        command_line = f"{PWSH} {arguments}"
        return run_in_console(self.launcher, self.folder, command_line)

    def values(self, key):
        """Return (type, data) by name, as reg.exe prints them, or None if there is no such key."""
        done = self.run("reg", "query", key)
        rows = re.findall(r"^    (.+?)    (REG_\w+)    (.*)\r$", done.stdout.decode("cp437"), re.MULTILINE)
        return None if done.returncode else {name: (kind, data) for name, kind, data in rows}

    def set_value(self, key, name, kind, data):
        done = self.run("reg", "add", key, "/v", name, "/t", kind, "/d", data, "/f")
        assert done.returncode == 0, done.stdout + done.stderr

    def play(self, *tasks):
        playbook = self.scratch / "playbook.yml"
        playbook.write_text(
            json.dumps(
                [{"hosts": "pc", "gather_facts": False, "collections": ["debuglab.cuda"], "tasks": tasks}]
            )
        )
        env = {
            "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).with_name("connection_plugins")),
            "PYTHONPATH": str(ROOT),
        }
        played = play(playbook, self.scratch, "-i", self.scratch / "inventory.json", env=env)
        assert played.rc == 0, played.output
        return played

    def call(self, module, **arguments):
        """Return the result of a module, also if it failed."""
        saved = self.scratch / "result.json"
        self.play(
            {module: arguments, "register": "result", "ignore_errors": True},
            {
                "ansible.builtin.copy": {"content": "{{ result | to_json }}", "dest": str(saved)},
                "delegate_to": "localhost",
            },
        )
        return json.loads(saved.read_text())

    def survey(self, **arguments):
        # The usual limit for a program is too short for Wine on a busy machine.
        result = self.call("win_survey", **arguments | {"timeout": 120})
        assert not result["failed"], result
        return result["survey"]

    def observe(self, *probes, **variables):
        """Survey the PC as a role does. Take these probes from it, and the others from the stand-in's survey."""
        desired = resolve(variables, variables.get, False)
        found = self.survey(**survey_request(desired, "windows")[1])
        return desired, Host(json.loads(CONFORMING) | {probe: found[probe] for probe in probes})


def running_pc(tmp_path_factory):
    """The body of a fixture."""
    if reason := why_no_wine():
        pytest.skip(reason)
    with WinePc(tmp_path_factory.mktemp("wine")) as pc:
        yield pc
