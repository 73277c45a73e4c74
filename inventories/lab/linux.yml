---
linux:
  children:
    # People work at these machines, and debug programs locally or on the targets.
    linux_workstations:
      hosts:
        desk1.lab.example.org:
        desk2.lab.example.org:
    # These machines have no display, so a CUDA kernel that stops at a breakpoint freezes nobody's desktop.
    linux_targets:
      hosts:
        rack1.lab.example.org:
