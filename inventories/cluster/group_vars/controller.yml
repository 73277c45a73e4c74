---
# The Slurm controller is in the inventory only to run scontrol. debuglab installs nothing on it.
nvidia_driver_managed: false
gpu_mode_managed: false
cuda_toolkit_managed: false
