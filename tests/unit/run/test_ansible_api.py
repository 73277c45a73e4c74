import ast
import signal

from ansible.plugins.action import ActionBase
from ansible.plugins.callback import CallbackBase, default
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.ansible_api import time_limit

from tests.playbooks import ROOT

# Set in __init__, so the classes do not list them.
_OF_AN_INSTANCE = {
    "_task",
    "_connection",
    "_play_context",
    "_loader",
    "_templar",
    "_display",
    "_shared_loader_obj",
}


def test_every_private_name_of_ansibles_is_in_one_file():
    names = {name for kind in (ActionBase, CallbackBase, default.CallbackModule) for name in dir(kind)}
    private = {name for name in names | _OF_AN_INSTANCE if name.startswith("_") and not name.endswith("__")}
    folders = ("action", "callback", "plugin_utils/run")
    users = {
        path.name
        for folder in folders
        for path in (ROOT / "plugins" / folder).glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in private
    }
    assert users == {"ansible_api.py"}


def test_the_limit_of_a_survey_leaves_that_of_the_task_running():
    signal.alarm(500)
    with time_limit(5, "too slow"):
        pass
    assert 490 < signal.alarm(0) <= 500
