---
major_changes:
  - debuglab prepares the changes of all roles before it changes a host. ``--check`` refuses the same requests as a real
    run.
  - After a change of the driver or of a GPU's modes, debuglab returns a Linux host to service only if an ordinary user
    can run a test kernel on each GPU.
  - If a task fails on a Linux host, or the host fails the test after a change, debuglab undoes the changes of every
    role. This needs no network. If the controller stops before the reboot, the host undoes the changes by itself.
minor_changes:
  - Monitoring tools and exporters no longer make a host count as busy. List other such programs in
    ``debuglab_not_work``.
  - The plan of ``--check`` says whether a host can be restored (``can_restore``), and whether its change is
    ``refused``. The report has the test result of each GPU under ``acceptance``.
  - The audit reports a node that debuglab left drained, so the audit now needs access to the scheduler too.
  - debuglab does not drain a node if draining can't make it idle, for example because a user is logged in. It changes a
    healthy node before a node with a GPU fault, and leaves the faulty node drained.
  - A lost connection no longer ends the change of a host. Two runs at the same time install an untested driver on no
    more hosts than one run would.
breaking_changes:
  - A change that affects the GPUs is refused if ``verify_user`` does not exist or may not open ``/dev/nvidia*``. Set
    ``verify_user`` to a user who may open those devices.
  - On dnf hosts, a change is refused if the packages that it replaces are neither in a repository nor saved on the
    host. To make the change anyway, set ``debuglab_rollback`` to ``false``.
  - If you use a mirror of NVIDIA's EL 10 repository over plain HTTP, set ``debuglab_nvidia_key_fingerprint``.
  - debuglab finishes a change that an earlier release left unfinished, but can't undo that change. If the new driver
    does not work, set ``nvidia_driver_version`` to the old version, and run ``provision.yml`` again.
bugfixes:
  - A driver change keeps the package holds that were set with ``apt-mark``.
  - If CUDA does not start with a new driver, the rollout now stops even if that finding is waived.
  - debuglab no longer reboots a host while a user runs a command that looks like an Ansible module.
  - If one of debuglab's record files on a host is damaged, the check ``host.records`` names it. The file is no longer
    treated as empty.
  - Collecting facts from a host no longer cancels Ansible's time limit for the task.
  - With ``nvidia_driver_dcgm``, a change to a driver for another CUDA release also installs DCGM's package for that
    release.
  - A driver change removes an ``nvidia-driver-pinning`` package that pins another driver version.
