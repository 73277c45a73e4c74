---
minor_changes:
  - gpu_mode - ``gpu_mode_mig`` and ``gpu_mode_power_limit`` set each GPU's MIG instances and power limit, and keep them
    across reboots. The module ``nvidia_gpu`` can set both too.
  - The audit reports a host whose MIG layout or power limit differs from the other hosts in its group.
