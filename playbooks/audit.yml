---
- name: Audit
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  vars:
    __debuglab_purpose: audit
  tasks:
    - name: Survey the hosts, and report
      tags: ["{{ query('debuglab.cuda.tags') }}"]
      block:
        - name: Open the run
          ansible.builtin.import_tasks: tasks/open.yml

        - name: Survey the hosts
          ansible.builtin.import_tasks: tasks/survey.yml

        - name: Look at their nodes
          ansible.builtin.import_tasks: tasks/look_at_node.yml

        - name: Close the run
          ansible.builtin.import_tasks: tasks/close.yml
