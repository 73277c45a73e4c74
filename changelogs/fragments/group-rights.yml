---
minor_changes:
  - debug_access - ``debug_access_group`` allows only the members of one group to profile. It needs driver 565 or later,
    and no reboot. The proof then runs as a member, and checks that a user outside the group can't profile.
bugfixes:
  - prove - if the inventory turns off the permission to attach or to read the GPU's counters, the proof no longer fails
    because that permission is denied.
