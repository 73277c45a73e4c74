"""Public projects, which stay outside this repository.

DEBUGLAB_PUBLIC_PROJECTS names a folder with OWNER/NAME checked out at the commits that
../shared/samples/projects.json lists. Its expected results are model-labelled.
"""

import json
import os
import re
from pathlib import Path

import pytest

from tests.playbooks import ROOT
from tests.projects import doctor

LIST, FOLDER = ROOT.parent / "shared/samples/projects.json", os.environ.get("DEBUGLAB_PUBLIC_PROJECTS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="set DEBUGLAB_PUBLIC_PROJECTS")
VARIANTS = {
    "as published": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "lower case": lambda text: text.lower().encode(),
    "upper-case values": lambda text: re.sub(r">\w+<|'[^'\n]*'", lambda m: m[0].upper(), text).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "row", json.loads(LIST.read_text()) if LIST.exists() else [], ids=lambda row: row["repo"]
)
def test_the_listed_result(tmp_path, row, variant):
    # A tree of links, so that the variant lies among the project's own files.
    original, path = Path(FOLDER, row["repo"]), tmp_path
    for part in Path(row["path"]).parts:
        path.mkdir(exist_ok=True)
        for sibling in original.iterdir():
            if sibling.name != part:
                (path / sibling.name).symlink_to(sibling)
        original, path = original / part, path / part
    path.write_bytes(VARIANTS[variant](original.read_text(encoding="utf-8-sig")))
    answer = doctor(path, "--configuration", row["configuration"])
    found = {Path(name).name.lower(): value for name, value in answer.sources.items()}
    assert answer.json["cuda"] == row["cuda"]
    assert {name: found[name.lower()] for name in row["sources"]} == row["sources"]
    if row["cuda"] is None:
        assert "does not exist" in answer.faults["project.cuda"]["found"]
