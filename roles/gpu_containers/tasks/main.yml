---
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: gpu_containers
  register: __gpu_containers_plan

- name: Make the changes on Linux
  ansible.builtin.include_tasks: linux.yml
  when: __gpu_containers_plan.system == 'linux'

- name: Set debuglab_reboot_required, if the role runs outside provision.yml
  debuglab.cuda.role_end:
    role: gpu_containers
  when: __debuglab_role is not defined
