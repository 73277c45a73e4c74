---
- name: Audit the hosts
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  vars:
    __debuglab_purpose: audit
  tasks:
    - name: Survey the hosts, and write the reports
      tags: ["{{ query('debuglab.cuda.tags') }}"]
      block:
        - name: Start the run
          ansible.builtin.import_tasks: tasks/open.yml

        - name: Survey the hosts
          ansible.builtin.import_tasks: tasks/survey.yml

        - name: Read each host's state from Slurm or Kubernetes
          ansible.builtin.import_tasks: tasks/look_at_node.yml

        - name: Write the reports and show the result
          ansible.builtin.import_tasks: tasks/close.yml
