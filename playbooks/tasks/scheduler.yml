---
- name: Drain or resume the node
  debuglab.cuda.run_scheduler:
    run: "{{ __debuglab_run }}"
  delegate_to: "{{ __debuglab_step.scheduler_host }}"
