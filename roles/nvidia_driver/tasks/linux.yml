---
- name: Change the driver's packages
  ansible.builtin.include_tasks: linux_packages.yml
  when: __nvidia_driver_plan.packages

- name: Write the hold and modprobe's files
  debuglab.cuda.write_files:
    changes: "{{ __nvidia_driver_plan.files }}"
  when: __nvidia_driver_plan.files | default(none) is not none

- name: Build, load and start what is due
  ansible.builtin.include_tasks: linux_commands.yml
  when: __nvidia_driver_plan.has_commands | default(false)
