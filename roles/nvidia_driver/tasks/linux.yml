---
# The plan comes from plugins/plugin_utils/subjects/driver/linux_plan.py.
- name: Update the driver's packages, and plan again
  ansible.builtin.include_tasks: linux_packages.yml
  when: __nvidia_driver_plan.packages

- name: Write the package hold and the files in /etc/modprobe.d, and enable the services
  debuglab.cuda.write_files:
    changes: "{{ __nvidia_driver_plan.files }}"
  when: __nvidia_driver_plan.files | default(none) is not none

- name: Build and load the kernel modules, and start the services
  ansible.builtin.include_tasks: linux_commands.yml
  when: __nvidia_driver_plan.has_commands | default(false)
