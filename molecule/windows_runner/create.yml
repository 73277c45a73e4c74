---
- name: Start a stand-in for a hosted runner
  ansible.builtin.import_playbook: ../windows/create.yml
  vars:
    stand_in_kind: runner
