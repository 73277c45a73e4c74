---
- name: Start a stand-in PC
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install pwsh if there is none, and serve the PC
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'tests.windows_standin'] + item }}"
        chdir: "{{ playbook_dir }}/../.."
      loop: [[pwsh], [start, "{{ molecule_ephemeral_directory }}/stand-in", "{{ stand_in_kind | default('pc') }}"]]
      changed_when: true

    - name: Add it to the inventory
      ansible.builtin.copy:
        src: "{{ molecule_ephemeral_directory }}/stand-in/inventory.json"
        dest: "{{ molecule_ephemeral_directory }}/inventory/stand_in.json"
        mode: "0600"
