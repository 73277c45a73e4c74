---
- name: Stop the Nsight Monitor
  ansible.windows.win_command:
    argv: [taskkill.exe, /F, /IM, Nsight.Monitor.exe]
  register: __nsight_monitor_stop
  changed_when: true
  # taskkill exits with 128 if the Monitor has already exited.
  failed_when: __nsight_monitor_stop.rc not in [0, 128]
