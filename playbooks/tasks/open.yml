---
- name: Create the run's folder and read its settings # noqa: run-once[task]
  debuglab.cuda.run_open:
    purpose: "{{ __debuglab_purpose }}"
  run_once: true
  register: __debuglab_run
