---
- name: Survey, and take the next steps
  debuglab.cuda.run_step:
    run: "{{ __debuglab_run }}"
  register: __debuglab_step

- name: Begin a round
  ansible.builtin.include_tasks: round.yml
  when: __debuglab_step.goes_on
