minor_changes:
  - A file that an earlier release wrote on a Linux host is judged like any other file. After the upgrade, the audit
    reports ``gpu.modes_at_boot`` as drift on hosts that have the boot service of the gpu_mode role. On hosts that 0.1.0
    set up, it may also report ``driver.hold`` and ``firewall.shut``. Run ``provision.yml`` once. It writes these files
    again, needs no reboot, and disturbs no job.
