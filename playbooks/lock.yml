---
- name: Lock
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Make the lock
      ansible.builtin.import_tasks: tasks/lock.yml
