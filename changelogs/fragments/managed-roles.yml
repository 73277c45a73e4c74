---
major_changes:
  - One rule decides which roles debuglab manages on a host. debuglab applies or refuses each variable that the
    inventory sets. The audit reports a permission that debuglab granted, until that permission is removed. See
    ``docs/managed-roles.md``.
  - Your own playbook can import debuglab's playbooks. ``debuglab_hosts`` chooses the hosts, your tag on the import
    selects all of debuglab's tasks, and ``--list-tags`` shows debuglab's tags. See ``docs/site-playbook.md``.
breaking_changes:
  - debuglab used to ignore the variables of a role that is not in the host's profile. Such a variable now makes
    debuglab manage that role. The variable is refused if it would loosen the host's security, or if the profile is
    ``local``. Run ``audit.yml`` first. Then move such a variable to the group that it is meant for, or set
    ``ROLE_managed`` to ``false`` for the other hosts.
  - On a host whose profile does not include ``debug_access``, ``debug_firewall``, ``tdr`` or ``nsight_monitor``,
    ``provision.yml`` now removes the permissions that the role granted earlier. To keep them, for example if your own
    play calls the role, put the role's variables in the inventory and set ``ROLE_managed`` to ``true``.
  - A host with no GPU and no profile gets only the roles whose variables are set. Setting a ``cuda_toolkit`` variable
    no longer turns on the roles ``nsight`` and ``visual_studio``. To keep those roles, set their ``_managed`` variables
    to ``true``.
  - On a host with the profile ``server``, a role that your own play calls no longer loosens the host by default, and
    ``NVreg_RestrictProfilingToAdminUsers=0`` in ``nvidia_driver_module_options`` is refused. To allow either, set the
    loosening role's ``_managed`` variable, such as ``debug_access_managed``, to ``true``.
  - On a host with no GPU and no profile, a variable that needs a GPU is refused. To install a driver on such a host,
    set ``debuglab_profile`` or ``nvidia_driver_managed``.
  - A variable that has no effect with the host's other settings is refused, such as ``cuda_toolkit_prefix`` with a
    toolkit from packages. ``docs/managed-roles.md`` lists these variables. Remove the variable for such a host, or
    make the setting that the finding names.
  - An empty ``debuglab_profile`` is refused. So is an empty ``-e NAME=`` for a variable that takes a boolean or one of
    a list of choices. To get the default, remove the variable.
  - debuglab's plays no longer have the tag ``always``, so they do not run if ``--tags`` names only your own tags. To
    run an imported audit in every case, put the tag ``always`` on your import.
minor_changes:
  - Snapshots have format 2. In a snapshot of format 1, debuglab neither applies nor refuses a variable that had no effect.
    To apply the new rule to such a snapshot, set ``debuglab_snapshot_format`` to ``2``.
  - debuglab warns about an unknown variable that starts with the name of one of its roles. Names in
    ``debuglab_foreign_variables`` may contain the wildcard ``*``.
  - Many messages and task names are reworded. Waivers keep working, except a waiver that quotes the name of a task.
  - The roles' task files show the commands that they run, and their systemd units are in ``roles/*/files``.
bugfixes:
  - debuglab skips a host that has no GPU, if the inventory asks for nothing on it. Such a host used to fail, so the
    later plays of a site playbook left it out.
  - A login node without a GPU no longer fails, if debuglab does not manage its driver and GPU modes.
  - With ``debuglab_state`` set to ``absent``, debuglab also undoes the roles that are not in the host's profile. For
    example, it removes a group's permission to profile.
