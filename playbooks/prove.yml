---
- name: Prove
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  vars:
    __debuglab_purpose: prove
  tasks:
    - name: Run the proofs, and report
      tags: ["{{ query('debuglab.cuda.tags') }}"]
      block:
        - name: Open the run
          ansible.builtin.import_tasks: tasks/open.yml

        - name: Prove anew, even where a proof is valid
          ignore_unreachable: true
          block:
            - name: Run the proofs
              ansible.builtin.import_tasks: tasks/proof.yml
          rescue:
            - name: Record the failure
              ansible.builtin.import_tasks: tasks/record_failure.yml

        - name: Survey the hosts
          ansible.builtin.import_tasks: tasks/survey.yml

        - name: Close the run
          ansible.builtin.import_tasks: tasks/close.yml
