---
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: tdr
  register: __tdr_plan

- name: Make the changes on Windows
  ansible.builtin.include_tasks: windows.yml
  when: __tdr_plan.system == 'windows'

- name: Set debuglab_reboot_required, if the role runs outside provision.yml
  debuglab.cuda.role_end:
    role: tdr
  when: __debuglab_role is not defined
