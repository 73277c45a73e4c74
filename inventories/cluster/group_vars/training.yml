---
verify_gpu_count: 8
# The power limit of each GPU, in watts.
gpu_mode_power_limit: 600
