---
# The plan comes from plugins/plugin_utils/subjects/toolkit/windows_plan.py.
- name: Remove the toolkit's build integration from Visual Studio
  ansible.windows.win_file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __cuda_toolkit_plan.remove }}"

- name: Record the original CUDA_PATH and Path before an installer overwrites them, and set the new values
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

- name: Copy the toolkit's build integration into Visual Studio
  ansible.windows.win_copy:
    src: "{{ __cuda_toolkit_plan.integration.src }}"
    dest: "{{ __cuda_toolkit_plan.integration.dest }}"
    remote_src: true
  # In check mode the installer did not run, so the files to copy do not exist.
  when: __cuda_toolkit_plan.integration is not none and not (ansible_check_mode and __cuda_toolkit_plan.installs)

- name: Correct CUDA_PATH and Path after the installer changed them
  when: __cuda_toolkit_plan.installs is truthy and not ansible_check_mode
  block:
    - name: Read the environment variables again
      debuglab.cuda.plan:
        role: cuda_toolkit
      register: __cuda_toolkit_after

    - name: Set CUDA_PATH and Path
      ansible.builtin.include_role:
        name: debuglab.cuda.windows_common
        tasks_from: settings.yml
      vars:
        __windows_common_settings: "{{ __cuda_toolkit_after.settings }}"
      when: __cuda_toolkit_after.settings is defined
