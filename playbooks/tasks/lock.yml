---
- name: List the package files that each host needs
  debuglab.cuda.lock_host:
  register: __debuglab_locked

- name: Write the lock file # noqa: run-once[task]
  debuglab.cuda.lock_write:
  run_once: true
