---
# A program that WinRM starts has no desktop, and the Monitor is a tray program.
- name: Create a task for the logged-on user
  community.windows.win_scheduled_task:
    name: &task Discovery {{ action_to_run.path | win_basename }}
    actions: ["{{ action_to_run }}"]
    username: "{{ desktop_user }}"
    logon_type: interactive_token
    run_level: highest
    enabled: true

- name: Run the task
  ansible.windows.win_command:
    argv: [schtasks.exe, /Run, /TN, *task]
  changed_when: true

- name: Give the program time
  ansible.builtin.pause:
    seconds: 30

- name: Remove the task
  community.windows.win_scheduled_task:
    name: *task
    state: absent
