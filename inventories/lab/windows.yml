---
windows:
  children:
    # Each of these PCs has both Visual Studio and a GPU.
    windows_workstations:
      hosts:
        pc1.lab.example.org:
        pc2.lab.example.org:
    # These PCs run the programs that people debug remotely from the workstations.
    windows_targets:
      hosts:
        target1.lab.example.org:
