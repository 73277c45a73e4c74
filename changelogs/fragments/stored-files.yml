---
minor_changes:
  - The audit checks a file that an earlier release wrote on a Linux host like any other file. On hosts that release
    0.1.0 set up, it may report ``driver.hold`` and ``firewall.shut``, because the old files did not cover 32-bit
    packages and containers. It reports ``gpu.modes_at_boot`` on a host that has not rebooted since an earlier release
    wrote ``debuglab-gpu-modes.service``. Run ``provision.yml`` once to rewrite these files. That run needs no reboot
    and disturbs no job, but it may wait until the GPUs are idle.
  - Saved surveys have format 2. debuglab still reads older surveys, and reports the same findings for them as before.
    An earlier release of debuglab can't read surveys of format 2. Reports, lock files and the records on hosts keep
    format 1.
  - If release 0.1.0 was interrupted while it installed conda packages into a folder, run ``provision.yml`` to finish
    that installation before you remove the folder with ``absent``. Otherwise, the files that were already unpacked are
    not removed.
bugfixes:
  - "``debuglab report --judge`` no longer reports missing libraries for a conda folder in a survey that release 0.1.0
    saved."
  - Reports, surveys, lock files, and the configuration files of Docker and containerd are flushed to the disk before
    they replace the old file, so a power failure can't leave them empty.
