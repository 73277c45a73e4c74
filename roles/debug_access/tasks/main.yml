---
- name: Survey the host and plan
  debuglab.cuda.plan:
    role: debug_access
  register: __debug_access_plan

- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ __debug_access_plan.tasks }}"
  when: __debug_access_plan.tasks is not none

- name: Tell the caller whether a reboot is due
  debuglab.cuda.role_end:
    role: debug_access
  when: __debuglab_role is not defined
