---
argument_specs:
  main:
    short_description: Install Visual Studio or its Build Tools with the C++ workload
    description: >-
      It runs Microsoft's installer.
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
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      visual_studio_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      visual_studio_version:
        type: int
        choices: [2017, 2019, 2022, 2026]
        description:
          - The release. Unset, one that is installed is used, and a host without one gets the first of 2022, 2026
            and 2019 that the toolkit and Nsight take.
      visual_studio_edition:
        type: str
        choices: [community, professional, enterprise, buildtools]
        description:
          - Unset, an installed edition is used. A host without one gets V(community) if Nsight VSE is to be used on it,
            and V(buildtools), which has no IDE, otherwise. See that your licence covers the edition.
      visual_studio_components:
        type: list
        elements: str
        default: []
        description:
          - Workload or component ids to have beside the C++ workload.
          - An older toolset, such as V(Microsoft.VisualStudio.Component.VC.14.29.16.11.x86.x64), lets an older toolkit
            build under a newer Visual Studio.
      visual_studio_installer:
        type: str
        description:
          - The bootstrapper, as a URL, a share, a path on the host or a path on the controller. By default Microsoft's.
          - On a share or the host it runs where it lies, so it can be that of a layout.
      visual_studio_checksum:
        type: str
        description: The bootstrapper's SHA-256. Unset, it has to bear Microsoft's signature.
      visual_studio_offline:
        type: bool
        default: false
        description: Take everything from the layout around the bootstrapper, and download nothing.
