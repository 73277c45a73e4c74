---
- name: Survey the host, and run its next rollout steps
  debuglab.cuda.run_step:
    run: "{{ __debuglab_run }}"
  register: __debuglab_step

- name: Run the tasks of the next rollout step
  ansible.builtin.include_tasks: round.yml
  when: __debuglab_step.goes_on
