---
- name: Read the stand-in's own journal
  hosts: all
  gather_facts: false
  tasks:
    - name: CUDA was installed and removed, with no driver, no change to Visual Studio, and no reboot
      ansible.builtin.assert:
        that: journal | map('regex_replace', '_12.9.*| \\d.*', '') == expected
        fail_msg: "{{ journal }}"
      vars:
        journal: "{{ lookup('file', molecule_ephemeral_directory ~ '/stand-in/pc/journal').splitlines() }}"
        expected:
          - install nvcc
          - install sanitizer
          - install nsight_vse
          - uninstall CUDAToolkit
          - uninstall NVIDIA Nsight Compute
          - uninstall NVIDIA Nsight Systems
          - uninstall NVIDIA Nsight Visual Studio Edition
