---
- name: Run the roles whose settings differ from the inventory
  ansible.builtin.include_role:
    name: "debuglab.cuda.{{ __debuglab_role }}"
    rolespec_validate: false
  loop: "{{ __debuglab_step.roles }}"
  loop_control:
    loop_var: __debuglab_role
