"""A folder that `debuglab init` made has no copy of the manual, so nothing may send the user to one."""

import re

from debuglab.cli import main
from debuglab.cli.checks import describe_checks

PAGE = re.compile(r"docs/[\w-]+\.md")


def test_no_remedy_points_at_a_page_of_the_manual():
    assert [check.id for check in describe_checks() if PAGE.search(check.why + check.remedy)] == []


def test_no_example_points_at_a_page_of_the_manual(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    assert [path for path in tmp_path.rglob("*") if path.is_file() and PAGE.search(path.read_text())] == []
