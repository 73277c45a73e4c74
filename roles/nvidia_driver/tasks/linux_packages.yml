---
- name: Move the driver's packages in one transaction
  debuglab.cuda.role_packages:
    role: nvidia_driver

# The hold, the blacklist and the module depend on what the packages brought.
- name: Look at the installed driver
  debuglab.cuda.plan:
    role: nvidia_driver
    again: true
  register: __nvidia_driver_plan
