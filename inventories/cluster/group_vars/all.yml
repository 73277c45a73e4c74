---
ansible_user: admin
ansible_become: true
debuglab_profile: server

# Use the same toolkit on login and compute nodes, so that a program built on a login node runs on a compute node.
cuda_toolkit_version: "13.0"
cuda_toolkit_extra_versions: ["12.8"]
cuda_toolkit_modules: true
# `true` removes every other CUDA release. Set it only when the variables above list every release that people use.
cuda_toolkit_exclusive: false
