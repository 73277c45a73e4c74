---
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: visual_studio
  register: __visual_studio_plan

- name: Make the changes on Windows
  ansible.builtin.include_tasks: windows.yml
  when: __visual_studio_plan.system == 'windows'

- name: Set debuglab_reboot_required, if the role runs outside provision.yml
  debuglab.cuda.role_end:
    role: visual_studio
  when: __debuglab_role is not defined
