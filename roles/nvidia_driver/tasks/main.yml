---
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: nvidia_driver
  register: __nvidia_driver_plan

- name: Make the changes on Linux
  ansible.builtin.include_tasks: linux.yml
  when: __nvidia_driver_plan.system == 'linux'

- name: Make the changes on Windows
  ansible.builtin.include_tasks: windows.yml
  when: __nvidia_driver_plan.system == 'windows'

- name: Set debuglab_reboot_required, if the role runs outside provision.yml
  debuglab.cuda.role_end:
    role: nvidia_driver
  when: __debuglab_role is not defined
