---
# The plan comes from plugins/plugin_utils/subjects/driver/windows_plan.py.
- name: Install or remove the driver
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: install.yml
  vars:
    __windows_common_installs: "{{ __nvidia_driver_plan.installs }}"
