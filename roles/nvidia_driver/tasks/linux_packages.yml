---
- name: Install, change or remove the driver's packages in one apt or dnf transaction
  debuglab.cuda.role_packages:
    role: nvidia_driver

# The hold, the blacklist and the module depend on the installed packages.
- name: Plan again, with the new packages
  debuglab.cuda.plan:
    role: nvidia_driver
    again: true
  register: __nvidia_driver_plan
