---
- name: Run the installers one after another
  ansible.builtin.include_tasks: install_one.yml
  loop: "{{ __windows_common_installs }}"
  loop_control:
    loop_var: __windows_common_step
    label: "{{ __windows_common_step.installer.name }}"
