---
- name: Bundle
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Make the lock, if there is none
      ansible.builtin.import_tasks: tasks/lock.yml
      when: not lookup('ansible.builtin.fileglob', debuglab_lock | default('debuglab.lock', true) | expanduser | realpath)

    - name: Gather the lock's files # noqa: run-once[task]
      debuglab.cuda.bundle_write:
      run_once: true
