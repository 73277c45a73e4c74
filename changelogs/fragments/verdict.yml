---
major_changes:
  - A Linux host with a GPU passes an audit only if an ordinary user, in a login shell, can start CUDA and use every GPU.
  - The audit reports what has changed since the boot and bears on the GPUs, and MIG instances that would not last.
minor_changes:
  - A ``blocked`` host has a ``reason``, and the closing table shows the likeliest cause first.
  - Findings in report.json have ``faults``, ``gpus``, ``role``, ``command`` and ``kind``.
  - "``debuglab doctor --target`` says how old its survey is."
  - The report's page searches by whole host names and by any text, sorts the worst host first, and marks odd versions.
breaking_changes:
  - Surveys can be read only by the user who ran the playbook. Give others a copy, or let them run their own audit.
  - A node of the GPU Operator is ``blocked``, since CUDA can't be tried there. The exit code stays 0. Waive
    ``driver.cuda_init`` for those nodes to get ``conforms``.
  - A waiver that ends in ``and 1 more`` covers only the faults that it names. Add the others to it.
  - A waiver no longer hides other findings, so an audit may now report more. Fix those, or waive them too.
security_fixes:
  - Surveys no longer hold the text of systemd units and their drop-ins. Those of earlier releases, and archives from
    ``debuglab report --bug``, may hold secrets from such files. Run an audit to replace the surveys.
  - A secret that a failed task prints no longer reaches the reports.
bugfixes:
  - A repair command keeps the run's ``-e`` options, or says that it can't.
  - "``--check`` and an audit with other variables mark nothing as fixed. A slow run replaces no newer survey, and two
    inventories may use one name for different hosts."
  - A role that also repairs waived drift waits for the jobs that this would disturb.
  - The audit finds a damaged CDI spec, one that NVIDIA's service would write for too new a Podman, an old module for the
    next kernel, an option that the loaded module lacks, a sysctl that no file sets, and a second group on the profiler's
    device node.
  - "``toolkit.modules`` accepts a site's module with a three-part version."
