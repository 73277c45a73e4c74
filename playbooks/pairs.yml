---
- name: Check each debugging client against its targets
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  vars:
    __debuglab_purpose: pairs
  tasks:
    - name: Test each client with each of its targets, and write the reports
      tags: ["{{ query('debuglab.cuda.tags') }}"]
      block:
        - name: Start the run
          ansible.builtin.import_tasks: tasks/open.yml

        - name: Survey the hosts
          ansible.builtin.import_tasks: tasks/survey.yml

        - name: Connect to each target, and stop at a breakpoint in a CUDA kernel there
          debuglab.cuda.run_pairs:
            run: "{{ __debuglab_run }}"
          when: debuglab_targets | default([], true) | length > 0
          # Test one client at a time, because two clients could compete for the same target's GPU.
          throttle: 1
          vars:
            # The connection to a target must use the user's SSH keys and proxy settings, not root's.
            ansible_become: false

        - name: Write the reports and show the result
          ansible.builtin.import_tasks: tasks/close.yml
