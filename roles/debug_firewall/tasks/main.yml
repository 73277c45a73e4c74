---
- name: Survey the host and plan
  debuglab.cuda.plan:
    role: debug_firewall
  register: __debug_firewall_plan

- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ __debug_firewall_plan.tasks }}"
  when: __debug_firewall_plan.tasks is not none

- name: Tell the caller whether a reboot is due
  debuglab.cuda.role_end:
    role: debug_firewall
  when: __debuglab_role is not defined
