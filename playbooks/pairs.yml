---
- name: Check each client against its targets
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  vars:
    __debuglab_purpose: pairs
  tasks:
    - name: Test each pair, and report
      tags: ["{{ query('debuglab.cuda.tags') }}"]
      block:
        - name: Open the run
          ansible.builtin.import_tasks: tasks/open.yml

        - name: Survey the hosts
          ansible.builtin.import_tasks: tasks/survey.yml

        - name: Reach the targets, and stop in a kernel on each
          debuglab.cuda.run_pairs:
            run: "{{ __debuglab_run }}"
          when: debuglab_targets | default([], true) | length > 0
          # Two clients would take each other's GPU.
          throttle: 1
          vars:
            # It is the user's keys and proxy that matter, not root's.
            ansible_become: false

        - name: Close the run
          ansible.builtin.import_tasks: tasks/close.yml
