---
# Every task has all of debuglab's tags. run_open reads --tags and --skip-tags, and chooses the roles by them.
- name: Survey
  hosts: &everyone "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  vars: &purpose
    __debuglab_purpose: provision
  tasks:
    - name: Survey the hosts, and find those that need a change
      tags: &tags ["{{ query('debuglab.cuda.tags', has_parts=true) }}"]
      block:
        - name: Open the run
          ansible.builtin.import_tasks: tasks/open.yml

        - name: Survey the hosts
          ansible.builtin.import_tasks: tasks/survey.yml

        - name: Look at their nodes
          ansible.builtin.import_tasks: tasks/look_at_node.yml

        - name: Find the hosts that need a change # noqa: run-once[task]
          debuglab.cuda.run_triage:
            run: "{{ __debuglab_run }}"
          run_once: true
          register: __debuglab_triage

        - name: Hand them to the next play # noqa: run-once[task]
          ansible.builtin.set_fact:
            __debuglab_rollout: "{{ __debuglab_triage }}"
          run_once: true
          delegate_to: localhost
          delegate_facts: true

- name: Repair and prove
  hosts: "{{ hostvars.localhost.__debuglab_rollout.hosts | default('!all', true) }}"
  # Each host goes at its own pace. run_step forms the batches, which `serial` would fix before they are due.
  strategy: ansible.builtin.host_pinned
  gather_facts: false
  vars: *purpose
  tasks:
    - name: Change the host, round by round
      tags: *tags
      block:
        - name: Make a dry run, or begin the first round
          ansible.builtin.include_tasks: "tasks/{{ 'dry_run' if ansible_check_mode else 'next_round' }}.yml"
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml
          vars:
            __debuglab_is_last: true

- name: Report
  hosts: *everyone
  gather_facts: false
  vars: *purpose
  tasks:
    - name: Write the reports, and show the result
      tags: *tags
      block:
        - name: Clear the list of hosts to change, because a site may import this playbook twice # noqa: run-once[task]
          ansible.builtin.set_fact:
            __debuglab_rollout: {}
          run_once: true
          delegate_to: localhost
          delegate_facts: true

        - name: Close the run
          ansible.builtin.import_tasks: tasks/close.yml
