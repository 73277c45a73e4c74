---
# The plan comes from plugins/plugin_utils/subjects/access/windows.py.
- name: Set the registry values for the debugger interface and the GPU performance counters
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: settings.yml
  vars:
    __windows_common_settings: "{{ __debug_access_plan.settings }}"
