---
major_changes:
  - A change is prepared for all roles before anything is changed, and ``--check`` refuses what a real run would.
  - After a change of the driver or a GPU's modes, a Linux host is accepted only when an ordinary user has run a kernel
    on each GPU.
  - A host that is not accepted, or on which a task fails, is restored in every role, with no network. If its controller
    disappears before the reboot, it restores itself.
minor_changes:
  - Monitors and exporters no longer make a host busy. ``debuglab_not_work`` names further ones.
  - The plan says whether a host can be restored (``can_restore``) or is ``refused``, and the report has each GPU's ``acceptance``.
  - The audit reports a node that debuglab left drained, so it now needs to reach the scheduler too.
  - A node is not drained for an obstacle that no drain can clear. A node with a fault in its health is never the first,
    and stays drained.
  - A lost connection no longer ends a host's change, and two runs together try a driver on no more hosts than one would.
breaking_changes:
  - A change that touches the GPUs is refused if ``verify_user`` does not exist or may not open ``/dev/nvidia*``. Name
    a user who may.
  - On dnf hosts, a change is refused if the packages that it replaces are neither on offer nor kept on the host. Set
    ``debuglab_rollback`` to ``false`` to make it anyway.
  - A mirror of NVIDIA's EL 10 repository over plain HTTP needs ``debuglab_nvidia_key_fingerprint``.
  - A change that an earlier release left unfinished is finished, but can't be restored. If its driver does not work, set
    ``nvidia_driver_version`` to the old one and run again.
bugfixes:
  - A change of driver keeps the holds that were set with ``apt-mark``.
  - A waiver no longer lets a driver under which CUDA does not start reach further hosts.
  - A host is no longer rebooted under a user whose command looks like Ansible's.
  - A damaged record on a host is named (``host.records``), and is no longer read as empty.
  - A survey no longer cancels Ansible's time limit for a task.
  - With ``nvidia_driver_dcgm``, a driver of another CUDA release brings DCGM's package for that release.
  - A change of driver removes the ``nvidia-driver-pinning`` package of another driver.
