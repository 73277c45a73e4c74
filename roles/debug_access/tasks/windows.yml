---
# The plan comes from plugins/plugin_utils/subjects/access/windows.py.
- name: Set the debugger interface and the counters
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: settings.yml
  vars:
    __windows_common_settings: "{{ __debug_access_plan.settings }}"
