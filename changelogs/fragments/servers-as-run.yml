---
minor_changes:
  - scheduler_node - new options ``path``, ``evict_local_data`` and ``not_work``, and the state ``kept_drained``.
  - A node is not drained where Slurm's power saving or AWS ParallelCluster could switch it off, or where a pod would
    never leave it.
  - With ``nvidia_driver_managed`` set to true, a node whose GPU Operator installs no driver gets one.
bugfixes:
  - A Slurm node stays drained if an Epilog, a Prolog or a health check fails while its jobs are waited for. During that
    wait its state is ``FAIL``, and no longer ``DRAIN``.
  - Our systemd units leave out an ordering that would make a cycle with the host's units, and the audit reports such a
    cycle.
  - gpu_mode - the modes are set before DCGM starts, and MIG is left to the GPU Operator's MIG manager where that runs.
  - Programs are also found in ``/usr/local/bin`` and ``/usr/local/sbin``.
  - A pod in a namespace that is being deleted no longer fails the drain of its node.
