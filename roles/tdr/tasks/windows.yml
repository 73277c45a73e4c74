---
# The plan comes from plugins/plugin_utils/subjects/tdr/windows.py.
- name: Set the GPU timeout (TDR) in the registry
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: settings.yml
  vars:
    __windows_common_settings: "{{ __tdr_plan.settings }}"
