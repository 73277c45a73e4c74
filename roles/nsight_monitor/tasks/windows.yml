---
# The plan comes from plugins/plugin_utils/subjects/monitor/windows_plan.py.
- name: Stop the Nsight Monitor before its options are written
  ansible.builtin.import_tasks: stop.yml
  when: __nsight_monitor_plan.stop

- name: Remove the scheduled tasks that are no longer wanted
  community.windows.win_scheduled_task:
    name: "{{ item }}"
    state: absent
  loop: "{{ __nsight_monitor_plan.remove_tasks }}"

- name: Restore the settings of former group members
  debuglab.cuda.win_members:
    script: "{{ __nsight_monitor_plan.script }}"
    members: "{{ __nsight_monitor_plan.former_members }}"
  when: __nsight_monitor_plan.former_members is truthy

- name: Create a Windows profile for each user who has never logged on
  ansible.windows.win_user_profile:
    username: "{{ item }}"
  loop: "{{ __nsight_monitor_plan.new_profiles }}"

- name: Plan again, with the changed user profiles
  debuglab.cuda.plan:
    role: nsight_monitor
  register: __nsight_monitor_replan
  when: (__nsight_monitor_plan.new_profiles + __nsight_monitor_plan.former_members) is truthy and not ansible_check_mode

- name: Set up the users and the groups
  vars:
    __nsight_monitor_due: "{{ __nsight_monitor_plan if __nsight_monitor_replan is skipped else __nsight_monitor_replan }}"
  block:
    - name: Stop the Nsight Monitor if the new plan writes its options
      ansible.builtin.import_tasks: stop.yml
      when: __nsight_monitor_replan.stop | default(false)

    - name: Write each user's settings, the Nsight Monitor's captured options and the log-on script
      ansible.builtin.import_role:
        name: debuglab.cuda.windows_common
        tasks_from: settings.yml
      vars:
        __windows_common_settings: "{{ __nsight_monitor_due.settings }}"

    - name: Add a scheduled task for the log-on of each user and group
      community.windows.win_scheduled_task:
        name: "{{ item.name }}"
        description: Managed by debuglab
        actions: "{{ item.actions }}"
        triggers: "{{ item.triggers }}"
        username: "{{ item.username | default(omit) }}"
        group: "{{ item.group | default(omit) }}"
        logon_type: "{{ item.logon_type }}"
        multiple_instances: "{{ item.multiple_instances | default(omit) }}"
        # Attaching to a CUDA process needs an elevated Monitor. This setting gives a standard user no extra rights.
        run_level: highest
        enabled: true
        # By default, Windows stops a scheduled task after three days or on battery power, and runs it at low priority.
        execution_time_limit: PT0S
        disallow_start_if_on_batteries: false
        stop_if_going_on_batteries: false
        priority: 5
      loop: "{{ __nsight_monitor_due.add_tasks }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Start the Nsight Monitor in the console session
      ansible.windows.win_command:
        argv: [schtasks.exe, /Run, /TN, "{{ __nsight_monitor_due.start }}"]
      changed_when: true
      when: __nsight_monitor_due.start is not none

    - name: Run the log-on script for the group members who are logged on already
      debuglab.cuda.win_members:
        script: "{{ __nsight_monitor_due.script }}"
        members: "{{ __nsight_monitor_due.members }}"
      when: __nsight_monitor_due.members is truthy
