---
argument_specs:
  main:
    short_description: Run the installers and write the settings that another role of this collection has planned
    description: This role is internal. The Windows roles include its task files, and it may change in any release.
    options: {}
