---
major_changes:
  - A Linux host with a GPU passes an audit only if an ordinary user, in a login shell, can start CUDA and use every
    GPU.
  - The audit reports files that have changed since the last boot and can affect the GPUs. It also reports MIG instances
    that a reboot would remove.
minor_changes:
  - A ``blocked`` host has a ``reason``, and the table at the end of a run shows the most likely cause first.
  - Findings in report.json have the new keys ``faults``, ``gpus``, ``role``, ``command`` and ``kind``.
  - "``debuglab doctor --target`` says how old the saved survey of the target is."
  - In report.html, you can search for complete host names or for any text. The page lists the host with the worst
    verdict first, and marks versions that differ from those of the other hosts.
breaking_changes:
  - Only the user who ran the playbook can read the saved surveys. Give other users a copy, or let them run their own
    audit.
  - A node of the GPU Operator gets the verdict ``blocked``, because debuglab can't test CUDA there. The exit code stays
    0. To get ``conforms``, waive ``driver.cuda_init`` for those nodes.
  - A waiver whose ``found`` text ends in ``and 1 more`` covers only the faults that the text lists. Add the other
    faults to the waiver.
  - A waiver no longer hides other findings, so an audit may now report more findings. Fix them, or waive them too.
security_fixes:
  - Surveys no longer contain the text of systemd units and their drop-ins. Surveys and ``debuglab report --bug``
    archives from earlier releases may contain secrets from such files. Run an audit to replace the saved surveys.
  - If a failed task prints a secret, the secret no longer appears in the reports.
bugfixes:
  - A repair command in the report includes the ``-e`` options of the run. If it can't include them, the report says so.
  - "``--check``, and an audit with different variables, no longer mark findings as fixed. A slow run no longer
    overwrites a newer survey. Two inventories may use the same name for different hosts."
  - If a role would also repair a waived finding, it waits for the jobs that this repair would disturb.
  - The audit finds a damaged CDI spec, and a spec from NVIDIA's service that needs a newer Podman than the host has. It
    also finds an outdated driver module for the next kernel, a module option that is not in effect, a sysctl that no
    file sets, and a second group with access to the profiler's device node.
  - "``toolkit.modules`` accepts a site's own modulefile with a three-part version, such as ``cuda/13.0.2``."
