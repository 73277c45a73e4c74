---
argument_specs:
  main:
    short_description: Run the installers and write the settings that another role of this collection has planned
    description: >-
      This role is internal, and may change in any release. The other Windows roles include the task files of
      C(windows_common).
    options: {}
