"""debuglab init"""

import argparse
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.specs import COLLECTION_ROOT
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.stored import write_files

from . import ALL_WELL, say

# The second holds the script that lets Ansible into a Windows PC.
_COPIED = ("inventories", "playbooks/files")
_ENTRY_POINT = "---\n- name: {}\n  ansible.builtin.import_playbook: debuglab.cuda.{}\n"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it is not there")


def run(arguments: argparse.Namespace) -> int:
    settings = (COLLECTION_ROOT / "ansible.cfg").read_text(encoding="utf-8").splitlines(keepends=True)
    files = {
        "ansible.cfg": "".join(line for line in settings if not line.startswith("collections_path")),
        "provision.yml": _ENTRY_POINT.format("Make the hosts CUDA debug hosts, and prove it", "provision"),
        "audit.yml": _ENTRY_POINT.format("Report how the hosts differ from the inventory", "audit"),
    }
    examples = (path for folder in _COPIED for path in (COLLECTION_ROOT / folder).rglob("*"))
    for example in sorted(filter(Path.is_file, examples)):
        files[example.relative_to(COLLECTION_ROOT).as_posix()] = example.read_text(encoding="utf-8")
    if taken := [name for name in files if (arguments.folder / name).exists()]:
        raise UserError(f"{arguments.folder / taken[0]} is already there, so nothing was written")
    write_files(arguments.folder, files)
    say(
        f"In {arguments.folder}, `ansible-playbook provision.yml` sets up this machine.\n"
        "For others, edit inventories/lab, servers or cluster, and add `-i inventories/lab`."
    )
    return ALL_WELL
