"""What a real run compiles and packs, on the host and on the controller."""

import json
import sys

from tests.playbooks import play
from tests.standin_tools import existing_toolkit

_PYTHON_THAT_TELLS = """#!{python}
import atexit, json, sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and compiled.append(str(args[1])))
atexit.register(lambda: open({told!r}, "w").write(json.dumps(compiled)))
exec(sys.stdin.read())
"""
_PYTHON_THAT_WAITS = """#!{python}
import glob, json, sys, time
module, deadline = sys.stdin.read(), time.monotonic() + 20
while not (packed := glob.glob({pattern!r})) and time.monotonic() < deadline:
    time.sleep(0.05)
open({told!r}, "w").write(json.dumps(packed))
exec(module)
"""


def test_a_host_compiles_each_file_once_and_the_controller_keeps_its_bytecode(tmp_path):
    python, told, cache = tmp_path / "python", tmp_path / "compiled.json", tmp_path / "cache"
    python.write_text(_PYTHON_THAT_TELLS.format(python=sys.executable, told=str(told)))
    python.chmod(0o755)
    env = {"PYTHONPYCACHEPREFIX": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
    play("audit.yml", tmp_path, env=env, ansible_python_interpreter=python, **existing_toolkit(tmp_path))
    compiled = json.loads(told.read_text())
    for name in ("ansible/module_utils/basic.py", "module_utils/survey/gpus.py"):
        assert sum(file.endswith(name) for file in compiled) == 1
    assert list(cache.rglob("plugin_utils/subjects/driver/checks.*.pyc"))


def test_provision_packs_its_next_module_while_the_host_is_surveyed(tmp_path):
    python, told = tmp_path / "python", tmp_path / "packed.json"
    pattern = f"{tmp_path}/controller/*/ansiballz_cache/*.package_offers-*[!k]"  # not its .lock
    python.write_text(_PYTHON_THAT_WAITS.format(python=sys.executable, pattern=pattern, told=str(told)))
    python.chmod(0o755)
    env = {"ANSIBLE_LOCAL_TEMP": str(tmp_path / "controller")}
    variables = existing_toolkit(tmp_path) | {"ansible_python_interpreter": python}
    play("provision.yml", tmp_path, "--check", env=env, **variables)
    assert json.loads(told.read_text())
