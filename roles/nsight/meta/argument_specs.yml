---
argument_specs:
  main:
    short_description: Install the debugger, Compute Sanitizer and the profilers
    description: >-
      On Linux, this role installs the tools from system packages or from conda-forge. On Windows, the role runs
      NVIDIA's installers, and writes a sample project.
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
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      nsight_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      nsight_source:
        type: str
        choices: [packages, conda, existing]
        description: >-
          The source from which the debugger and the profilers are installed. The default is the value of
          C(cuda_toolkit_source).
      nsight_tools:
        type: list
        elements: str
        choices: [cuda-gdb, compute-sanitizer, ncu, nsys, vse]
        description:
          - The tools to install. debuglab skips C(cuda-gdb) on Windows, and skips C(vse) (Nsight Visual Studio Edition)
            on Linux.
          - By default, debuglab installs all tools, but it includes C(nsys) only if the source is V(packages).
      nsight_vse_version:
        type: str
        description:
          - The release of Nsight Visual Studio Edition to install, such as V(2025.2). debuglab replaces any other
            installed release.
          - If this is not set, debuglab installs the release that comes with the toolkit, or keeps a newer installed
            release.
      nsight_vse_installer:
        type: str
        description: >-
          The location of the MSI package of Nsight Visual Studio Edition. Give a URL, a file share, a path on the host
          or a path on the controller.
      nsight_vse_checksum:
        type: str
        description: >-
          The SHA-256 checksum of C(nsight_vse_installer). If this is not set, the package must be signed by NVIDIA.
      nsight_sample_project:
        type: bool
        default: true
        description: >-
          On Windows, write a sample Visual Studio project to the Public Documents folder. Use the project to try a
          breakpoint in a CUDA kernel.
