---
- name: Audit
  hosts: "{{ 'all' if groups.all else 'localhost' }}"
  gather_facts: false
  tags: [always]
  vars:
    __debuglab_purpose: audit
  tasks:
    - name: Open the run
      ansible.builtin.import_tasks: tasks/open.yml

    - name: Survey the hosts
      ansible.builtin.import_tasks: tasks/survey.yml

    - name: Look at their nodes
      ansible.builtin.import_tasks: tasks/look_at_node.yml

    - name: Close the run
      ansible.builtin.import_tasks: tasks/close.yml
