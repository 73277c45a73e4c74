---
# The plan comes from plugins/plugin_utils/subjects/monitor/windows_plan.py.
- name: Create a Windows profile for each user who has never logged on
  ansible.windows.win_user_profile:
    username: "{{ item }}"
  loop: "{{ __nsight_monitor_plan.new_profiles }}"

- name: Plan again, with the new user profiles
  debuglab.cuda.plan:
    role: nsight_monitor
  register: __nsight_monitor_replan
  when: __nsight_monitor_plan.new_profiles is truthy and not ansible_check_mode

- name: Stop the Nsight Monitor before its options are written
  ansible.windows.win_command:
    argv: [taskkill.exe, /F, /IM, Nsight.Monitor.exe]
  register: __nsight_monitor_stop
  changed_when: true
  # taskkill exits with 128 if the Monitor has already exited.
  failed_when: __nsight_monitor_stop.rc not in [0, 128]
  when: __nsight_monitor_plan.stop or __nsight_monitor_replan.stop | default(false)

- name: Write each user's settings and the Nsight Monitor's captured options
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: settings.yml
  vars:
    __windows_common_settings: "{{ __nsight_monitor_replan.settings | default(__nsight_monitor_plan.settings) }}"

- name: Remove the scheduled tasks that are no longer wanted
  community.windows.win_scheduled_task:
    name: "{{ item }}"
    state: absent
  loop: "{{ __nsight_monitor_plan.remove_tasks }}"

- name: Add a scheduled task that starts the Nsight Monitor when each user logs on
  community.windows.win_scheduled_task:
    name: "{{ item.name }}"
    description: Managed by debuglab
    actions:
      - path: "{{ __nsight_monitor_plan.program }}"
    triggers:
      - type: logon
        user_id: "{{ item.user }}"
        enabled: true
    username: "{{ item.user }}"
    logon_type: interactive_token
    # Attaching to a CUDA process needs an elevated Monitor. This setting gives a standard user no extra rights.
    run_level: highest
    enabled: true
    # By default, Windows stops a scheduled task after three days or on battery power, and runs it at low priority.
    execution_time_limit: PT0S
    disallow_start_if_on_batteries: false
    stop_if_going_on_batteries: false
    priority: 5
  loop: "{{ __nsight_monitor_plan.add_tasks }}"
  loop_control:
    label: "{{ item.user }}"

- name: Start the Nsight Monitor in the console session
  ansible.windows.win_command:
    argv: [schtasks.exe, /Run, /TN, "{{ __nsight_monitor_start }}"]
  changed_when: true
  vars:
    __nsight_monitor_start: "{{ __nsight_monitor_replan.start | default(__nsight_monitor_plan.start) }}"
  when: __nsight_monitor_start is not none
