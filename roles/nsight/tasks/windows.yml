---
# The plan comes from plugins/plugin_utils/subjects/nsight/windows_plan.py.
- name: Install or remove the debugger and the profilers
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: install.yml
  vars:
    __windows_common_installs: "{{ __nsight_plan.installs }}"

- name: Create the sample project's folder
  ansible.windows.win_file:
    path: "{{ item }}"
    state: directory
  loop: "{{ __nsight_plan.folders }}"

- name: Write the sample project
  ansible.windows.win_copy:
    dest: "{{ item.path }}"
    content: "{{ item.content }}"
  diff: false
  loop: "{{ __nsight_plan.files }}"
  loop_control:
    label: "{{ item.path }}"

- name: Remove the sample project
  ansible.windows.win_file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __nsight_plan.remove }}"
