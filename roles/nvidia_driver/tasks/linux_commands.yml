---
- name: Build the module for the kernel that boots next
  ansible.builtin.command:
    argv: "{{ __nvidia_driver_plan.dkms }}"
  changed_when: true
  when: __nvidia_driver_plan.dkms is not none

- name: Rebuild the initramfs
  ansible.builtin.command:
    argv: "{{ __nvidia_driver_plan.initramfs }}"
  changed_when: true
  when: __nvidia_driver_plan.initramfs is not none

- name: Load the modules that go with the driver
  ansible.builtin.command:
    argv: [modprobe, "{{ item }}"]
  changed_when: true
  loop: "{{ __nvidia_driver_plan.load }}"

- name: Start the driver's services
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: started
  loop: "{{ __nvidia_driver_plan.start }}"
  when: not ansible_check_mode
