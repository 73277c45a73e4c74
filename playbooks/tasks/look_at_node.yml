---
- name: Ask the scheduler for the state of the host
  debuglab.cuda.run_scheduler:
    run: "{{ __debuglab_run }}"
  delegate_to: "{{ __debuglab_surveyed.scheduler_host | default(inventory_hostname) }}"
  when: __debuglab_surveyed.scheduler_host is defined
