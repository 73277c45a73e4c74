---
- name: Install, change or remove the driver's packages in one apt or dnf transaction
  debuglab.cuda.role_packages:
    role: nvidia_driver

# The package hold, the nouveau blacklist and the kernel module depend on which packages are installed.
- name: Plan again, with the new packages
  debuglab.cuda.plan:
    role: nvidia_driver
    again: true
  register: __nvidia_driver_plan
