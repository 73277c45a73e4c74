---
- name: Prove that the debugger works
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  vars:
    __debuglab_purpose: prove
  tasks:
    - name: Run the debugger tests, and write the reports
      tags: ["{{ query('debuglab.cuda.tags') }}"]
      block:
        - name: Start the run
          ansible.builtin.import_tasks: tasks/open.yml

        - name: Run the debugger tests again, even if an earlier result is still valid
          ignore_unreachable: true
          block:
            - name: Run the debugger tests
              ansible.builtin.import_tasks: tasks/proof.yml
          rescue:
            - name: Record the failure
              ansible.builtin.import_tasks: tasks/record_failure.yml

        - name: Survey the hosts
          ansible.builtin.import_tasks: tasks/survey.yml

        - name: Write the reports and show the result
          ansible.builtin.import_tasks: tasks/close.yml
