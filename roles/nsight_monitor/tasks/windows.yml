---
# The plan comes from plugins/plugin_utils/subjects/monitor/windows_plan.py.
- name: Make a profile for each user who has never logged on
  ansible.windows.win_user_profile:
    username: "{{ item }}"
  loop: "{{ __nsight_monitor_plan.new_profiles }}"

- name: Plan again with the new profiles
  debuglab.cuda.plan:
    role: nsight_monitor
  register: __nsight_monitor_replan
  when: __nsight_monitor_plan.new_profiles is truthy and not ansible_check_mode

- name: Stop the Monitor while its options are written
  ansible.windows.win_command:
    argv: [taskkill.exe, /F, /IM, Nsight.Monitor.exe]
  register: __nsight_monitor_stop
  changed_when: true
  # 128: it has ended by itself.
  failed_when: __nsight_monitor_stop.rc not in [0, 128]
  when: __nsight_monitor_plan.stop or __nsight_monitor_replan.stop | default(false)

- name: Set each user's settings and the Monitor's profile
  ansible.builtin.import_role:
    name: debuglab.cuda.windows_common
    tasks_from: settings.yml
  vars:
    __windows_common_settings: "{{ __nsight_monitor_replan.settings | default(__nsight_monitor_plan.settings) }}"

- name: Remove the log-on tasks that are no longer wanted
  community.windows.win_scheduled_task:
    name: "{{ item }}"
    state: absent
  loop: "{{ __nsight_monitor_plan.remove_tasks }}"

- name: Start the Monitor at each user's log-on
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
    # CUDA attach needs an elevated Monitor. A standard user gains nothing by this.
    run_level: highest
    enabled: true
    # By default Windows would end it after three days, or on battery, and run it below normal priority.
    execution_time_limit: PT0S
    disallow_start_if_on_batteries: false
    stop_if_going_on_batteries: false
    priority: 5
  loop: "{{ __nsight_monitor_plan.add_tasks }}"
  loop_control:
    label: "{{ item.user }}"

- name: Start the Monitor in the console session
  ansible.windows.win_command:
    argv: [schtasks.exe, /Run, /TN, "{{ __nsight_monitor_start }}"]
  changed_when: true
  vars:
    __nsight_monitor_start: "{{ __nsight_monitor_replan.start | default(__nsight_monitor_plan.start) }}"
  when: __nsight_monitor_start is not none
