---
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: debug_access
  register: __debug_access_plan

- name: Make the changes on Linux
  ansible.builtin.include_tasks: linux.yml
  when: __debug_access_plan.system == 'linux'

- name: Make the changes on Windows
  ansible.builtin.include_tasks: windows.yml
  when: __debug_access_plan.system == 'windows'

- name: Set debuglab_reboot_required, if the role runs outside provision.yml
  debuglab.cuda.role_end:
    role: debug_access
  when: __debuglab_role is not defined
