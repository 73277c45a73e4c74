"""Write variables as YAML, so that Ansible reads back exactly the same values."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    if re.search(r"\{[{%#]", text):  # Ansible would evaluate this text as a Jinja template
        return dumper.represent_scalar("!unsafe", text, "'")
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if text[:1].isdigit() else None)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", ""))


def as_yaml(variables: Mapping[str, Any]) -> str:
    # Convert to JSON and back, because the YAML dumper cannot write Ansible's subclasses of str, list and dict.
    plain = json.loads(json.dumps(variables))
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, explicit_start=True, allow_unicode=True)
