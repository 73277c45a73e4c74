"""Write the hosts' variables as inventory files. A value that a whole group shares is written once."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from ....module_utils import formats
from ...core.inventory_yaml import as_yaml
from ...subjects.registry import all_options

Variables = dict[str, Any]

FORMAT_VARIABLE = {"debuglab_snapshot_format": formats.SNAPSHOT}


def _in_order(variables: Variables) -> Variables:
    order = {name: number for number, name in enumerate(all_options())}
    return dict(sorted(variables.items(), key=lambda item: (order.get(item[0], -1), item[0])))


def _as_comments(lines: Sequence[str]) -> str:
    # A host's file names can hold line breaks and control characters, which would end or break a YAML comment.
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    wrapped = (
        textwrap.wrap(line, 116, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
        for line in printable
    )
    return "".join(f"# {part}\n" for parts in wrapped for part in parts)


def inventory_files(
    hosts: Mapping[str, Variables], groups: Mapping[str, Sequence[str]], comments: Sequence[str] = ()
) -> dict[str, str]:
    """Return the text of each file, by its path. The comments go at the top of group_vars/all.yml.

    A group gets a variable only if all its hosts have the same value, so Ansible's precedence never matters.
    """
    members = {"all": list(hosts)}
    for name in hosts:
        for group in groups[name]:
            if group != "ungrouped":
                members.setdefault(group, []).append(name)
    left = {
        name: {k: v for k, v in variables.items() if k != "ansible_host"} for name, variables in hosts.items()
    }
    files = {}
    for group, names in sorted(members.items(), key=lambda item: (item[0] != "all", -len(item[1]), item[0])):
        shared = {
            key: value
            for key, value in hosts[names[0]].items()
            if all(hosts[name].get(key, ...) == value for name in names)
            and any(key in left[name] for name in names)
        }
        for name in names:
            left[name] = {key: value for key, value in left[name].items() if key not in shared}
        if shared or group == "all":
            files[f"group_vars/{group}.yml"] = as_yaml(
                _in_order(shared | (FORMAT_VARIABLE if group == "all" else {}))
            )
    files["group_vars/all.yml"] = _as_comments(comments) + files["group_vars/all.yml"]
    listed: dict[str, Variables | None] = {}
    for name, variables in hosts.items():
        inline = {key: value for key, value in variables.items() if key == "ansible_host"}
        if "/" in name:  # such a name can't be used as a file name
            inline |= left[name]
        elif left[name]:
            files[f"host_vars/{name}.yml"] = as_yaml(_in_order(left[name]))
        listed[name] = inline or None
    children = {
        group: {"hosts": dict.fromkeys(names)} for group, names in sorted(members.items()) if group != "all"
    }
    return {
        "hosts.yml": as_yaml({"all": {"hosts": listed, **({"children": children} if children else {})}}),
        **files,
    }
