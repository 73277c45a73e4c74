---
# The plan comes from plugins/plugin_utils/subjects/toolkit/windows_plan.py.
- name: Remove the build integration
  ansible.windows.win_file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __cuda_toolkit_plan.remove }}"

- name: Set CUDA_PATH and Path, and record what was found before an installer overwrites it
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: settings.yml
  vars:
    __windows_common_settings: "{{ __cuda_toolkit_plan.settings }}"

- name: Install or remove the toolkit
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: install.yml
  vars:
    __windows_common_installs: "{{ __cuda_toolkit_plan.installs }}"

- name: Give Visual Studio the toolkit's build integration
  ansible.windows.win_copy:
    src: "{{ __cuda_toolkit_plan.integration.src }}"
    dest: "{{ __cuda_toolkit_plan.integration.dest }}"
    remote_src: true
  # In check mode the installer has not made the files to copy.
  when: __cuda_toolkit_plan.integration is not none and not (ansible_check_mode and __cuda_toolkit_plan.installs)

- name: Correct what the installer left of CUDA_PATH and Path
  when: __cuda_toolkit_plan.installs is truthy and not ansible_check_mode
  block:
    - name: Look at the environment again
      debuglab.cuda.plan:
        role: cuda_toolkit
      register: __cuda_toolkit_after

    - name: Set the environment
      ansible.builtin.include_role:
        name: debuglab.cuda.windows_common
        tasks_from: settings.yml
      vars:
        __windows_common_settings: "{{ __cuda_toolkit_after.settings }}"
      when: __cuda_toolkit_after.settings is defined
