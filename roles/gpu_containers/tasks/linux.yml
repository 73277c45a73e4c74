---
- name: Take NVIDIA's runtime from the engines that are no longer named
  debuglab.cuda.container_runtime:
    engine: "{{ item }}"
    state: absent
  loop: "{{ __gpu_containers_plan.remove_from }}"

- name: Change the container toolkit's packages
  debuglab.cuda.role_packages:
    role: gpu_containers
  when: __gpu_containers_plan.packages

# The hold and the spec depend on what the packages brought.
- name: Look at the installed toolkit
  debuglab.cuda.plan:
    role: gpu_containers
    again: true
  register: __gpu_containers_settings

- name: Write the hold and the boot service
  debuglab.cuda.write_files:
    changes: "{{ __gpu_containers_settings.files }}"
  when: __gpu_containers_settings.files is not none

- name: Write the CDI spec
  ansible.builtin.command:
    argv: "{{ __gpu_containers_settings.renew_spec }}"
  changed_when: true
  when: __gpu_containers_settings.renew_spec is not none

- name: Give the engines NVIDIA's runtime
  debuglab.cuda.container_runtime:
    engine: "{{ item }}"
  loop: "{{ __gpu_containers_settings.add_to }}"
