---
- name: Move the driver's packages in one transaction
  debuglab.cuda.role_packages:
    role: nvidia_driver
  when: __nvidia_driver_plan.packages

# The hold, the blacklist and the module depend on what the packages brought.
- name: Look at the installed driver
  debuglab.cuda.plan:
    role: nvidia_driver
    again: true
  register: __nvidia_driver_settings

- name: Write the hold and modprobe's files
  debuglab.cuda.write_files:
    changes: "{{ __nvidia_driver_settings.files }}"
  when: __nvidia_driver_settings.files | default(none) is not none

- name: Build, load and start what is due
  ansible.builtin.include_tasks: linux_commands.yml
  when: __nvidia_driver_settings.has_commands | default(false)
