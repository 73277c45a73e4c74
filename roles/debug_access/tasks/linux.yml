---
# The plan comes from plugins/plugin_utils/subjects/access/linux_plan.py.
- name: Write the undo record, the modprobe, sysctl and tmpfiles settings, and files/debuglab-profiling.service
  debuglab.cuda.write_files:
    changes: "{{ __debug_access_plan.files }}"
  when: __debug_access_plan.files is not none

- name: Set ptrace_scope and perf_event_paranoid in the running kernel
  ansible.builtin.command:
    argv: "{{ ['sysctl', '--write'] + __debug_access_plan.sysctl }}"
  changed_when: true
  when: __debug_access_plan.sysctl | length > 0

# The source of this program is plugins/module_utils/profiling_rights.py. It installs /usr/local/bin/with-counters.
- name: Grant or revoke the group's access to the GPU performance counters
  ansible.builtin.command:
    argv: [/usr/bin/env, python3, -I, /usr/local/lib/debuglab/profiling_rights.py, /etc/debuglab/profiling.json]
  changed_when: true
  when: __debug_access_plan.group_rights

# Run chmod as the folder's owner, not as root, because the owner could replace the folder with a symbolic link.
- name: Set the mode of /tmp/cuda-dbg
  ansible.builtin.command:
    argv:
      - setpriv
      - --reuid={{ __debug_access_plan.temp_folder.owner }}
      - --regid=65534
      - --clear-groups
      - chmod
      - "{{ __debug_access_plan.temp_folder.mode }}"
      - /tmp/cuda-dbg
  changed_when: true
  when: __debug_access_plan.temp_folder is not none

# Write the file as the user, because root would follow a symbolic link that the user put in the file's place.
- name: Write each user's ~/.cuda-gdbinit
  ansible.builtin.blockinfile:
    path: "{{ item.path }}"
    block: "{{ item.block }}"
    marker: "# {mark} debuglab"
    state: "{{ 'present' if item.block else 'absent' }}"
    create: true
    mode: u+rw
  # The user could have replaced the file with a FIFO since the survey, and reading a FIFO can block forever.
  timeout: 120
  become: true
  become_user: "{{ item.user }}"
  vars:
    ansible_become: true
    ansible_become_user: "{{ item.user }}"
    ansible_pipelining: true
  loop: "{{ __debug_access_plan.start_files }}"
  loop_control:
    label: "{{ item.path }}"

- name: Rebuild the initramfs with update-initramfs
  ansible.builtin.command:
    argv: ["{{ __debug_access_plan.initramfs.tool }}", -u, -k, "{{ __debug_access_plan.initramfs.kernel }}"]
  changed_when: true
  when: __debug_access_plan.initramfs is not none and __debug_access_plan.initramfs.tool is not search('dracut$')

- name: Rebuild the initramfs with dracut
  ansible.builtin.command:
    argv: ["{{ __debug_access_plan.initramfs.tool }}", --force, --kver, "{{ __debug_access_plan.initramfs.kernel }}"]
  changed_when: true
  when: __debug_access_plan.initramfs is not none and __debug_access_plan.initramfs.tool is search('dracut$')

- name: Remove restored settings from the undo record
  debuglab.cuda.write_files:
    changes: "{{ __debug_access_plan.last_files }}"
  when: __debug_access_plan.last_files is not none
