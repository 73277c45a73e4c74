"""The commands of the small install, in a Python that can import only its declared dependencies.

tests/scenarios/test_installed.py runs the same cases after a real install, which needs the network.
"""

import sys
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement

from tests.small_install import CASES, FULL, SMALL, check_case

SCRIPT = """
import sys
sys.modules.update(dict.fromkeys({hidden!r}))
from debuglab.cli import main
sys.exit(main())
"""


@pytest.fixture(scope="module")
def program():
    installed = {SMALL["name"], *(Requirement(text).name for text in SMALL["dependencies"])}
    hidden = [
        module
        for module, packages in packages_distributions().items()
        if not installed & {name.replace("_", "-") for name in packages} and module != "ansible_collections"
    ]
    assert {"ansible", "jinja2", "requests"} <= set(hidden)
    return [sys.executable, "-c", SCRIPT.format(hidden=hidden)]


def test_its_dependencies_are_a_part_of_the_full_install():
    assert set(SMALL["dependencies"]) < set(FULL["dependencies"])
    assert all(SMALL[key] == FULL[key] for key in ("name", "requires-python", "scripts"))


@pytest.mark.parametrize(("words", "code", "said"), CASES)
def test_a_command_works_or_says_how_to_get_the_full_install(program, tmp_path, words, code, said):
    check_case(program, tmp_path, words, code, said)
