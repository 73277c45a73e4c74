---
# The plan comes from plugins/plugin_utils/subjects/visual_studio/windows_plan.py.
- name: Install, complete or remove Visual Studio
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: install.yml
  vars:
    __windows_common_installs: "{{ __visual_studio_plan.installs }}"
