---
- name: Prepare the change, and write nothing
  debuglab.cuda.run_dry_run:
    run: "{{ __debuglab_run }}"
  register: __debuglab_step

- name: Let the roles name their files
  ansible.builtin.import_tasks: roles.yml
