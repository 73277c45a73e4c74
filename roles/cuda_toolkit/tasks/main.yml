---
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: cuda_toolkit
  register: __cuda_toolkit_plan

- name: Make the changes on Linux
  ansible.builtin.include_tasks: linux.yml
  when: __cuda_toolkit_plan.system == 'linux'

- name: Make the changes on Windows
  ansible.builtin.include_tasks: windows.yml
  when: __cuda_toolkit_plan.system == 'windows'

- name: Set debuglab_reboot_required, if the role runs outside provision.yml
  debuglab.cuda.role_end:
    role: cuda_toolkit
  when: __debuglab_role is not defined
