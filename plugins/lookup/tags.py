from __future__ import annotations

DOCUMENTATION = r"""
name: tags
short_description: The tags of the tasks in debuglab's playbooks (internal)
description:
  - Returns the tag C(debuglab), and the tags that choose a part of C(debuglab.cuda.provision).
  - Tags from C(--skip-tags) are left out, because Ansible would skip the whole playbook for them.
  - Only debuglab's own playbooks use this lookup. It may change in any release.
author: The debuglab authors (!UNKNOWN)
options:
  has_parts:
    description: Whether tags can choose a part of the playbook.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run with any of debuglab's tags
  ansible.builtin.import_tasks: tasks/open.yml
  tags: "{{ query('debuglab.cuda.tags', has_parts=true) }}"
"""

RETURN = r"""
_raw:
  description: The tags.
  type: list
  elements: str
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.run.tags import tags_of_tasks


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: dict[str, Any], **options: Any) -> list[str]:
        self.set_options(direct=options)
        run_tags, skip_tags = variables["ansible_run_tags"], variables["ansible_skip_tags"]
        return tags_of_tasks(run_tags, skip_tags, self.get_option("has_parts"))
