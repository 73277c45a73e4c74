---
# The programs on these hosts run in containers that include CUDA, so the hosts need no toolkit.
cuda_toolkit_managed: false
gpu_mode_compute_mode: exclusive_process
