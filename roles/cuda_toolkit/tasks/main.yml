---
- name: Survey the host and plan
  debuglab.cuda.plan:
    role: cuda_toolkit
  register: __cuda_toolkit_plan

- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ __cuda_toolkit_plan.tasks }}"
  when: __cuda_toolkit_plan.tasks is not none

- name: Tell the caller whether a reboot is due
  debuglab.cuda.role_end:
    role: cuda_toolkit
  when: __debuglab_role is not defined
