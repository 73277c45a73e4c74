---
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: nsight_monitor
  register: __nsight_monitor_plan

- name: Make the changes on Windows
  ansible.builtin.include_tasks: windows.yml
  when: __nsight_monitor_plan.system == 'windows'

- name: Set debuglab_reboot_required, if the role runs outside provision.yml
  debuglab.cuda.role_end:
    role: nsight_monitor
  when: __debuglab_role is not defined
