---
# To upgrade the driver, change this version and run provision.yml.
nvidia_driver_version: "580.178.04"
nvidia_driver_persistenced: true
nvidia_driver_dcgm: true
gpu_mode_ecc: true
# Podman must already be installed. debuglab writes a CDI spec for Podman, and updates the spec when the driver or the
# MIG instances change.
gpu_containers_runtimes: [podman]

# Install cuda-gdb, Compute Sanitizer and the profilers. debuglab then also tests the debugger on a node before it
# resumes the node.
nsight_managed: true
# Members of this group may use the GPU profilers. Other users get no extra permissions.
debug_access_group: profilers

debuglab_scheduler: slurm
debuglab_scheduler_host: slurm.example.org
# Set this to the longest job time limit of your partitions, in seconds. debuglab waits for jobs and never ends them.
debuglab_wait: 172800
debuglab_batch: ["1", "10%", "25%"]
