---
- name: Save a snapshot of the hosts as an inventory
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Read each host's installed software and settings
      debuglab.cuda.snapshot_host:
      register: __debuglab_described

    - name: Write the inventory # noqa: run-once[task]
      debuglab.cuda.snapshot_write:
      run_once: true
