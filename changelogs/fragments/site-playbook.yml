---
major_changes:
  - One rule decides which roles are managed. Each variable that the inventory sets is applied or refused, and the audit
    reports a permission that debuglab granted until it is removed. See ``docs/managed-roles.md``.
  - A site playbook can import debuglab's playbooks. ``debuglab_hosts`` chooses the hosts, a tag on the import runs
    everything, and ``--list-tags`` shows the tags. See ``docs/site-playbook.md``.
breaking_changes:
  - A variable of a role outside the host's profile was ignored. Now it makes that role managed, or it is refused if it would
    loosen the host or if the profile is ``local``. Run ``audit.yml`` first. Then move such a variable to the group that it is
    meant for, or set ``ROLE_managed`` to ``false`` for the other hosts.
  - On a host whose profile does not include ``debug_access``, ``debug_firewall``, ``tdr`` or ``nsight_monitor``,
    ``provision.yml`` now removes what that role granted earlier. To keep it, for example if your own play calls the role,
    put the role's variables in the inventory and set ``ROLE_managed`` to ``true``.
  - A host with no GPU and no profile gets only the roles whose variables are set. A ``cuda_toolkit`` variable no longer brings
    ``nsight`` and ``visual_studio`` too. To keep them, set their ``_managed`` variables to ``true``.
  - An empty ``debuglab_profile`` is refused, and so is ``-e NAME=`` for a variable that takes a choice or a boolean.
    Remove the variable to get the default.
  - debuglab's plays no longer have the tag ``always``, so ``--tags`` with only your own tags runs none of them. To run an
    imported audit in every case, put the tag ``always`` on your import.
minor_changes:
  - An unknown variable that starts with the name of one of debuglab's roles gets a warning.
    ``debuglab_foreign_variables`` accepts ``*``.
  - The roles' tasks show the commands that they run, and their systemd units are in ``roles/*/files``.
bugfixes:
  - A host with no GPU, of which nothing is asked, is skipped. It failed before, and so missed the later plays of a site playbook.
  - A login node whose driver and GPU modes are not managed no longer fails for having no GPU.
  - With ``debuglab_state`` set to ``absent``, roles outside the profile are undone too, such as a group's right to profile.
