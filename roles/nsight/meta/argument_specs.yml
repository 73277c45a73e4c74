---
argument_specs:
  main:
    short_description: Install the debugger, Compute Sanitizer and the profilers
    description: >-
      On Linux it installs the tools from packages or from conda-forge. On Windows it runs NVIDIA's installers, and
      writes a sample project.
    examples: |
      - hosts: workstations
        become: true
        roles:
          - role: debuglab.cuda.nsight
            vars:
              cuda_toolkit_source: packages
              nsight_tools: [cuda-gdb, compute-sanitizer, ncu]
    options:
      nsight_managed:
        type: bool
        description: >-
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      nsight_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      nsight_source:
        type: str
        choices: [packages, conda, existing]
        description: Where the tools come from. By default, where the toolkit does.
      nsight_tools:
        type: list
        elements: str
        choices: [cuda-gdb, compute-sanitizer, ncu, nsys, vse]
        description:
          - The tools to have. C(cuda-gdb) is skipped on Windows, and C(vse) (Nsight Visual Studio Edition) on Linux.
          - By default all, less C(nsys) unless the source is V(packages).
      nsight_vse_version:
        type: str
        description:
          - The release of Nsight Visual Studio Edition, such as V(2025.2). Another one is replaced.
          - Unset, it is the toolkit's own, or a newer one that is there.
      nsight_vse_installer:
        type: str
        description: Its MSI package, as a URL, a share, a path on the host or a path on the controller.
      nsight_vse_checksum:
        type: str
        description: That package's SHA-256. Unset, it has to bear NVIDIA's signature.
      nsight_sample_project:
        type: bool
        default: true
        description: On Windows, leave a Visual Studio project that stops in a kernel among the public documents.
