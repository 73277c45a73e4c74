---
- name: Simulate the preparation of the change
  debuglab.cuda.run_dry_run:
    run: "{{ __debuglab_run }}"
  register: __debuglab_step

- name: Run the roles in check mode, to show which files they would change
  ansible.builtin.import_tasks: roles.yml
