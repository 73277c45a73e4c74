#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: write_files
short_description: Write the files that a role of this collection has planned, in one round trip
description:
  - This module is internal to the Linux roles. It keeps the time out of service short, because a loop over
    C(ansible.builtin.copy) takes five round trips for each file.
  - Each file is replaced atomically, belongs to root, and is readable by all users.
  - During a change that can be rolled back, the module first saves each file that it replaces.
author: The debuglab authors (!UNKNOWN)
options:
  changes:
    description:
      - The changes to make, in this order. C(folders) lists folders to create, each with C(path) and C(mode).
        C(texts) lists files to write, each with C(path) and C(text). C(links) lists symbolic links, each with C(path)
        and C(target). C(removals) lists paths to delete. C(reload_systemd) runs C(systemctl daemon-reload).
    type: dict
    required: true
attributes:
  check_mode:
    description: The module reports what would change.
    support: full
  diff_mode:
    description: The diff shows each file before and after the change.
    support: full
"""

EXAMPLES = r"""
- name: Write the files that hold the driver's version and configure modprobe
  debuglab.cuda.write_files:
    changes: "{{ plan.files }}"
"""

RETURN = ""

import os
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.atomic import write_atomic
from ..module_utils.change.journal import save_files


def _shown(path: Path) -> str | None:
    if path.is_symlink():
        return f"a link to {path.readlink()}\n"
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None


def _change(module: AnsibleModule, changes: dict[str, Any]) -> list[dict[str, str]]:
    texts = {Path(row["path"]): row["text"] for row in changes.get("texts", ())}
    links = {Path(row["path"]): row["target"] for row in changes.get("links", ())}
    wanted = {
        **texts,
        **{path: f"a link to {target}\n" for path, target in links.items()},
        **dict.fromkeys(map(Path, changes.get("removals", ()))),
    }
    to_change = {path: (before, after) for path, after in wanted.items() if (before := _shown(path)) != after}
    if not module.check_mode:
        save_files(*to_change)
        for folder in changes.get("folders", ()):
            Path(folder["path"]).mkdir(parents=True, exist_ok=True)
            if folder["mode"]:
                Path(folder["path"]).chmod(int(folder["mode"], 8))
        for path in to_change:
            if path in texts:
                write_atomic(path, texts[path].encode())
                module.set_default_selinux_context(str(path), False)
                continue
            path.unlink(missing_ok=True)
            if path in links:
                path.symlink_to(links[path])
        if to_change and changes.get("reload_systemd"):
            module.run_command(
                [module.get_bin_path("systemctl", required=True), "daemon-reload"], check_rc=True
            )
    return [
        {"before_header": str(path), "after_header": str(path), "before": before or "", "after": after or ""}
        for path, (before, after) in to_change.items()
    ]


def main() -> None:
    module = AnsibleModule(
        argument_spec={"changes": {"type": "dict", "required": True}}, supports_check_mode=True
    )
    os.umask(0o022)
    try:
        diff = _change(module, module.params["changes"])
    except OSError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=bool(diff), diff=diff)


if __name__ == "__main__":
    main()
