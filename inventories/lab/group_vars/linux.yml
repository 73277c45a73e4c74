---
ansible_user: admin
ansible_become: true

debuglab_profile: debug_host
# These are the last driver branch and toolkit release that support Maxwell, Pascal and Volta GPUs.
nvidia_driver_version: "580"
cuda_toolkit_version: "12.9"

debug_access_users: [student]
debug_access_cuda_gdb_settings:
  api_failures: stop
