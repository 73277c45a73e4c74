---
- name: Build the NVIDIA module for the kernel that boots next
  ansible.builtin.command:
    argv:
      - dkms
      - install
      - --force
      - -m
      - "{{ __nvidia_driver_plan.dkms.module }}"
      - -v
      - "{{ __nvidia_driver_plan.dkms.version }}"
      - -k
      - "{{ __nvidia_driver_plan.dkms.kernel }}"
  changed_when: true
  when: __nvidia_driver_plan.dkms is not none

- name: Rebuild the initramfs with update-initramfs
  ansible.builtin.command:
    argv: ["{{ __nvidia_driver_plan.initramfs.tool }}", -u, -k, "{{ __nvidia_driver_plan.initramfs.kernel }}"]
  changed_when: true
  when: __nvidia_driver_plan.initramfs is not none and __nvidia_driver_plan.initramfs.tool is not search('dracut$')

- name: Rebuild the initramfs with dracut
  ansible.builtin.command:
    argv: ["{{ __nvidia_driver_plan.initramfs.tool }}", --force, --kver, "{{ __nvidia_driver_plan.initramfs.kernel }}"]
  changed_when: true
  when: __nvidia_driver_plan.initramfs is not none and __nvidia_driver_plan.initramfs.tool is search('dracut$')

- name: Load ib_umad and nvidia-peermem, if they are needed
  ansible.builtin.command:
    argv: [modprobe, "{{ item }}"]
  changed_when: true
  loop: "{{ __nvidia_driver_plan.load }}"

- name: Start fabric manager and the driver's other services
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: started
  loop: "{{ __nvidia_driver_plan.start }}"
  when: not ansible_check_mode
