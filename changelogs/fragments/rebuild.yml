---
minor_changes:
  - snapshot - the playbook lists the settings that it can't record, such as boot scripts, package pins and options of
    other kernel modules. The list is in its output, and in comments in ``group_vars/all.yml``.
  - snapshot - the playbook records the host's mirror of NVIDIA's repository. Each waiver that it writes says what was
    expected and what was found.
  - "``debuglab lock`` lists the installed NVIDIA packages that none of debuglab's roles would install."
breaking_changes:
  - "``debuglab bundle`` checks that the bundle has everything that a freshly installed host needs, and exits with code
    2 if it does not. The message says what to add. For Visual Studio, create an offline layout, and set
    ``visual_studio_installer`` and ``visual_studio_offline``. A lock file from release 0.1.0 is checked only in part,
    so run ``debuglab lock`` again. A toolkit with ``cuda_toolkit_source: existing`` can't be bundled, so choose
    another source."
bugfixes:
  - The lock file and the bundle of a host that was set up by hand now include the signing key of NVIDIA's repository,
    which an offline rebuild needs. Run ``debuglab lock`` and ``debuglab bundle`` again for such hosts.
  - If a lock file has no signing key and the host can't download the key, the run stops before the first change.
  - If the lock file has the distribution's driver, a freshly installed host gets that driver, even without
    ``nvidia_driver_source``.
  - snapshot - the playbook records options of the ``nvidia`` module that were set by hand, and keeps the
    ``debuglab_profile`` that the inventory sets.
  - snapshot - the playbook no longer writes a waiver for a fault that keeps users from building or debugging, such as a
    missing ``libcudadebugger`` on a debug host.
  - "``debuglab lock`` no longer fails with a dnf conflict after ``dnf upgrade`` has installed a new kernel."
