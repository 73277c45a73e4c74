---
- name: Survey the host and plan
  debuglab.cuda.plan:
    role: gpu_mode
  register: __gpu_mode_plan

- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ __gpu_mode_plan.tasks }}"
  when: __gpu_mode_plan.tasks is not none

- name: Tell the caller whether a reboot is due
  debuglab.cuda.role_end:
    role: gpu_mode
  when: __debuglab_role is not defined
