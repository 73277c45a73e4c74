#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: write_files
short_description: Write the files that a role of this collection has planned, in one round trip
description:
  - Internal to the Linux roles. A loop over C(ansible.builtin.copy) takes five round trips for each file,
    while the host is out of service.
  - Each file is replaced in one step, belongs to root, and is readable by all.
  - During a change, what it replaces goes into the journal first.
author: The debuglab authors (!UNKNOWN)
options:
  changes:
    description:
      - C(folders), each with C(path) and C(mode); C(texts), each with C(path) and C(text); C(links), each with
        C(path) and C(target); C(removals); and C(reload_systemd). They are made in this order.
    type: dict
    required: true
attributes:
  check_mode:
    description: Says what would change.
    support: full
  diff_mode:
    description: Shows each file before and after.
    support: full
"""

EXAMPLES = r"""
- name: Write the hold and modprobe's files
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
    due = {path: (before, after) for path, after in wanted.items() if (before := _shown(path)) != after}
    if not module.check_mode:
        save_files(*due)
        for folder in changes.get("folders", ()):
            Path(folder["path"]).mkdir(parents=True, exist_ok=True)
            if folder["mode"]:
                Path(folder["path"]).chmod(int(folder["mode"], 8))
        for path in due:
            if path in texts:
                write_atomic(path, texts[path].encode())
                module.set_default_selinux_context(str(path), False)
                continue
            path.unlink(missing_ok=True)
            if path in links:
                path.symlink_to(links[path])
        if due and changes.get("reload_systemd"):
            module.run_command(
                [module.get_bin_path("systemctl", required=True), "daemon-reload"], check_rc=True
            )
    return [
        {"before_header": str(path), "after_header": str(path), "before": before or "", "after": after or ""}
        for path, (before, after) in due.items()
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
