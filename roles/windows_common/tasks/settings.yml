---
- name: Record the original settings in the undo record
  debuglab.cuda.win_record:
    name: "{{ item.name }}"
    content: "{{ item.content }}"
    reboot_for: "{{ item.reboot_for }}"
  loop: "{{ __windows_common_settings.first_record }}"
  loop_control:
    label: "{{ item.name }}"

- name: Set the registry values
  ansible.windows.win_regedit:
    path: "{{ item.path }}"
    name: "{{ item.name }}"
    state: "{{ item.state }}"
    type: "{{ item.type | default(omit) }}"
    data: "{{ item.data | default(omit) }}"
    hive: "{{ item.hive | default(omit) }}"
    delete_key: false
  loop: "{{ __windows_common_settings.registry }}"
  loop_control:
    label: "{{ item.hive | default(item.path) }}: {{ item.name }}"

- name: Create the folders for the settings files
  ansible.windows.win_file:
    path: "{{ item }}"
    state: directory
  loop: "{{ __windows_common_settings.folders }}"

- name: Write the settings files
  ansible.windows.win_copy:
    dest: "{{ item.path }}"
    content: "{{ item.content | b64decode }}"
  diff: false
  loop: "{{ __windows_common_settings.files }}"
  loop_control:
    label: "{{ item.path }}"

- name: Remove the settings files that should not exist
  ansible.windows.win_file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __windows_common_settings.remove }}"

- name: Remove restored settings from the undo record
  debuglab.cuda.win_record:
    name: "{{ item.name }}"
    content: "{{ item.content }}"
  loop: "{{ __windows_common_settings.last_record }}"
  loop_control:
    label: "{{ item.name }}"
