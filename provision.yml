---
- name: Set up the hosts for CUDA debugging, and test them
  ansible.builtin.import_playbook: playbooks/provision.yml
