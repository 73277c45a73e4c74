---
ansible_user: admin
ansible_become: true

# The server profile manages the driver, the toolkit and the GPU modes. It relaxes no permission and opens no port.
debuglab_profile: server
# An exact version gives every host the same driver. With a branch, such as "580", each host keeps the version of that
# branch that it already has.
nvidia_driver_version: "580.178.04"
cuda_toolkit_version: "13.0"

# debuglab does not reboot a host that has a GPU job or a logged-in user. It skips the host and reports it.
debuglab_reboot: if_idle
debuglab_batch: ["1", "10%", "25%"]
