---
- name: Lock the package versions
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Create the lock file
      ansible.builtin.import_tasks: tasks/lock.yml
