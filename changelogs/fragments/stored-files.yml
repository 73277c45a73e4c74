minor_changes:
  - A file that an earlier release wrote on a Linux host is judged like any other file. On hosts that 0.1.0 set up, the audit
    may report ``driver.hold`` and ``firewall.shut``, because those files did not cover 32-bit packages and containers. It reports
    ``gpu.modes_at_boot`` on a host that has not booted since an earlier release wrote that service. Run ``provision.yml`` once.
    It writes these files again and needs no reboot. It disturbs no job, and may wait until the GPUs are idle.
  - Saved surveys have format 2. Older surveys still open, and get the findings that they got. An earlier release of
    debuglab can't read the new ones. Reports, locks and the records on hosts keep format 1.
  - If 0.1.0 was interrupted while it filled a conda folder, run ``provision.yml`` to finish the folder before you remove
    it with ``absent``. Otherwise, the files that were already unpacked stay.
bugfixes:
  - "``debuglab report --judge`` no longer reports missing libraries for a conda folder in a survey that 0.1.0 saved."
  - Reports, surveys and locks, and the configuration files of Docker and containerd, are on the disk before they replace
    the old file, so a power failure can't leave them empty.
