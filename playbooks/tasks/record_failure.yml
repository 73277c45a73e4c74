---
- name: Record the failure
  debuglab.cuda.run_failure:
    run: "{{ __debuglab_run }}"
    task: "{{ ansible_failed_task.name or ansible_failed_task.action }}"
    result: "{{ {} if ansible_failed_task.no_log else ansible_failed_result }}"
    is_last: "{{ __debuglab_is_last | default(false) }}"
