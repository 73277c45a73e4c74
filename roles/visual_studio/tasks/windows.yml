---
# The plan comes from plugins/plugin_utils/subjects/visual_studio/windows_plan.py.
- name: Install Visual Studio, add components to it, or remove it
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: install.yml
  vars:
    __windows_common_installs: "{{ __visual_studio_plan.installs }}"
