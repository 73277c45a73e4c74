---
# NVIDIA does not say where the Nsight Monitor keeps its options. This playbook starts and ends the Monitor on the
# desktop of the user who is logged on, and writes what changed into the controller's folder `results`.
- name: Record what the Nsight Monitor writes at its first start and exit
  hosts: all
  gather_facts: false
  vars:
    monitor_program: "{{ seen.survey.nsight_vse | map(attribute='monitor') | select | last }}"
    desktop_user: "{{ (seen.survey.sessions | first).user }}"
  tasks:
    - name: Find the Monitor and a desktop
      debuglab.cuda.win_survey:
      register: seen

    - name: The host has both
      ansible.builtin.assert:
        that:
          - seen.survey.nsight_vse | selectattr('monitor') | length > 0
          - seen.survey.sessions | length > 0
        quiet: true

    - name: Create the folder for the results
      ansible.builtin.file:
        path: "{{ results }}"
        state: directory
        mode: "0755"
      delegate_to: localhost

    - name: Record the installed configuration
      ansible.builtin.include_tasks: record.yml
      vars:
        moment: 1-installed

    - name: Start the Monitor
      ansible.builtin.include_tasks: run_on_desktop.yml
      vars:
        action_to_run: {path: "{{ monitor_program }}"}

    - name: See whether it runs
      debuglab.cuda.win_survey:
      register: started

    - name: Record its start
      ansible.builtin.include_tasks: record.yml
      vars:
        moment: 2-started
        remark: >-
          Processes: {{ started.survey.monitor.processes | to_json }}.
          Ports: {{ started.survey.monitor.listeners
          | selectattr('pid', 'in', started.survey.monitor.processes | map(attribute='pid')) | map(attribute='port') | to_json }}.

    # Without /F, taskkill asks the program's windows to close, so the Monitor can save its options.
    - name: Ask the Monitor to exit
      ansible.builtin.include_tasks: run_on_desktop.yml
      vars:
        action_to_run: {path: taskkill.exe, arguments: /IM Nsight.Monitor.exe}

    - name: End the Monitor if it still runs
      ansible.windows.win_command:
        argv: [taskkill.exe, /F, /IM, Nsight.Monitor.exe]
      register: killed
      changed_when: killed.rc == 0
      # taskkill exits with 128 if there is no such process.
      failed_when: killed.rc not in [0, 128]

    - name: Record its exit
      ansible.builtin.include_tasks: record.yml
      vars:
        moment: 3-ended
        remark: "{{ 'The Monitor was killed, so it may not have saved its options.' if killed is changed else 'The Monitor had exited.' }}"

    - name: The Monitor did run
      ansible.builtin.assert:
        that: started.survey.monitor.processes | length > 0
        quiet: true
