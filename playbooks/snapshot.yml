---
- name: Snapshot
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Describe each host
      debuglab.cuda.snapshot_host:
      register: __debuglab_described

    - name: Write the inventory # noqa: run-once[task]
      debuglab.cuda.snapshot_write:
      run_once: true
