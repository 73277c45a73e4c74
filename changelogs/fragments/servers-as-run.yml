---
minor_changes:
  - scheduler_node - the module has the new options ``path``, ``evict_local_data`` and ``not_work``, and the new state
    ``kept_drained``.
  - debuglab does not drain a node that Slurm's power saving or AWS ParallelCluster could switch off. It also does not
    drain a Kubernetes node with a pod that never ends and can't be evicted.
  - With ``nvidia_driver_managed`` set to ``true``, debuglab installs the driver on a node whose GPU Operator installs
    none.
bugfixes:
  - A Slurm node stays drained if an Epilog, a Prolog or a health check fails while debuglab waits for the node's jobs.
    During that wait, the node's state is now ``FAIL`` instead of ``DRAIN``.
  - debuglab's systemd units leave out an ``After=`` or ``Before=`` line that would form a cycle with the host's units.
    The audit reports such a cycle.
  - gpu_mode - the GPU modes are set before DCGM starts. The role does not change MIG on a node where the GPU Operator's
    MIG manager runs.
  - debuglab also searches ``/usr/local/bin`` and ``/usr/local/sbin`` for the programs that it runs on a host.
  - Draining a Kubernetes node no longer fails because of a pod whose namespace is being deleted.
