---
# Login nodes have no GPU. People only compile programs on them.
nvidia_driver_managed: false
gpu_mode_managed: false
