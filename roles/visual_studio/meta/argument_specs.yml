---
argument_specs:
  main:
    short_description: Install Visual Studio or its Build Tools with the C++ workload
    description: This role runs Microsoft's installer to install Visual Studio or the Build Tools, or to add components.
    examples: |
      - hosts: windows_pcs
        roles:
          - role: debuglab.cuda.visual_studio
            vars:
              visual_studio_version: 2022
              visual_studio_edition: community
    options:
      visual_studio_managed:
        type: bool
        description: >-
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      visual_studio_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      visual_studio_version:
        type: int
        choices: [2017, 2019, 2022, 2026]
        description: >-
          The Visual Studio release to install. If this is not set, debuglab uses an installed release. A host without
          Visual Studio gets the first of 2022, 2026 and 2019 that the toolkit and Nsight support.
      visual_studio_edition:
        type: str
        choices: [community, professional, enterprise, buildtools]
        description:
          - The Visual Studio edition to install. Check that your licence covers the edition.
          - If this is not set, debuglab uses an installed edition. A host without Visual Studio gets V(community) if
            Nsight VSE will be used on the host. If Nsight VSE will not be used, a host without Visual Studio gets
            V(buildtools), which has no IDE.
      visual_studio_components:
        type: list
        elements: str
        default: []
        description:
          - The ids of more workloads or components to install, in addition to the C++ workload.
          - An older toolset, such as V(Microsoft.VisualStudio.Component.VC.14.29.16.11.x86.x64), lets an older CUDA
            toolkit build with a newer Visual Studio.
      visual_studio_installer:
        type: str
        description:
          - The location of the Visual Studio bootstrapper. Give a URL, a file share, a path on the host or a path on
            the controller. By default, debuglab downloads the bootstrapper from Microsoft.
          - debuglab runs a bootstrapper on a share or on the host without copying it, so you can use the bootstrapper
            of an offline layout.
      visual_studio_checksum:
        type: str
        description: >-
          The SHA-256 checksum of the Visual Studio bootstrapper. If this is not set, the bootstrapper must be signed by
          Microsoft.
      visual_studio_offline:
        type: bool
        default: false
        description: Install everything from the offline layout that contains the bootstrapper, and download nothing.
