---
# With async, the installer keeps running if the connection is lost. Installing a driver can break the connection.
- name: Start the installer
  debuglab.cuda.win_installer:
    name: "{{ __windows_common_step.installer.name }}"
    program: "{{ __windows_common_step.installer.program }}"
    arguments: "{{ __windows_common_step.installer.arguments }}"
    package: "{{ __windows_common_step.installer.package | default(omit) }}"
    sha256: "{{ __windows_common_step.installer.sha256 | default(omit) }}"
    signer: "{{ __windows_common_step.installer.signer | default(omit) }}"
    delete_package: "{{ __windows_common_step.installer.delete_package | default(omit) }}"
    creates: "{{ __windows_common_step.installer.creates | default(omit) }}"
    removes: "{{ __windows_common_step.installer.removes | default(omit) }}"
    owner: "{{ __windows_common_step.installer.owner | default(omit) }}"
    timeout: "{{ __windows_common_step.installer.timeout }}"
    reboot_codes: "{{ __windows_common_step.installer.reboot_codes | default(omit) }}"
    reboot_for: "{{ __windows_common_step.installer.reboot_for }}"
    meanings: "{{ __windows_common_step.installer.meanings }}"
    logs: "{{ __windows_common_step.installer.logs | default(omit) }}"
  async: "{{ 0 if ansible_check_mode else __windows_common_step.wait_seconds }}"
  poll: 0
  register: __windows_common_job
  changed_when: ansible_check_mode and __windows_common_job is changed
