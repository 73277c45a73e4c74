---
- name: Build an offline bundle
  hosts: "{{ debuglab_hosts | default('all' if groups.all else 'localhost') }}"
  gather_facts: false
  tasks:
    - name: Create the lock file, if it does not exist
      ansible.builtin.import_tasks: tasks/lock.yml
      when: not lookup('ansible.builtin.fileglob', debuglab_lock | default('debuglab.lock', true) | expanduser | realpath)

    - name: Download the files that the lock file lists into the bundle # noqa: run-once[task]
      debuglab.cuda.bundle_write:
      run_once: true
