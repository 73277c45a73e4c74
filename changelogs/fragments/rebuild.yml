---
minor_changes:
  - snapshot - it lists the settings that it can't keep, such as boot scripts, package pins and options of other modules,
    in its output and as comments in ``group_vars/all.yml``.
  - snapshot - it keeps the host's mirror of NVIDIA's repository, and each waiver says what was expected and found.
  - "``debuglab lock`` names the installed NVIDIA packages that no role installs."
breaking_changes:
  - "``debuglab bundle`` checks that the bundle has all that a wiped host needs, and exits with code 2 if it does not.
    The message says what to add. For Visual Studio, create an offline layout and set ``visual_studio_installer`` and
    ``visual_studio_offline``. To have a lock from 0.1.0 checked fully, run ``debuglab lock`` again."
bugfixes:
  - The lock and bundle of a host that was built by hand now have the signing key of NVIDIA's repository, which an
    offline rebuild needs. Run ``debuglab lock`` and ``debuglab bundle`` again for such hosts.
  - If a lock has no signing key and the host can't download it, the run stops before the first change.
  - A wiped host gets the distribution's driver if that is what the lock has, even without ``nvidia_driver_source``.
  - snapshot - it keeps options of the ``nvidia`` module that were set by hand, and the profile that the inventory sets.
  - snapshot - it no longer waives a fault that keeps users from building or debugging, such as a missing
    ``libcudadebugger`` on a debug host.
  - "``debuglab lock`` no longer fails with a dnf conflict after ``dnf upgrade`` has installed a new kernel."
