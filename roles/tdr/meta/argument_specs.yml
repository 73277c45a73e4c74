---
argument_specs:
  main:
    short_description: Turn off or increase the GPU timeout (TDR) of Windows
    description: This role sets C(TdrLevel), C(TdrDelay) and C(TdrDdiDelay) in the registry. A change needs a reboot.
    examples: |
      - hosts: windows_pcs
        roles:
          - role: debuglab.cuda.tdr
            vars:
              tdr_delay: 30
    options:
      tdr_managed:
        type: bool
        description: >-
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      tdr_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      tdr_enabled:
        type: bool
        default: true
        description: >-
          With V(true), Windows resets a GPU that stops responding. With V(false), a CUDA kernel that hangs on the
          display's GPU freezes the screen until the host is rebooted.
      tdr_delay:
        type: int
        default: 10
        description: >-
          The number of seconds that a GPU may take to respond before Windows resets it. V(2) is the default of Windows,
          so with V(2) debuglab deletes the registry value.
      tdr_ddi_delay:
        type: int
        description:
          - The number of seconds that a thread may stay in the driver before Windows stops with a bug check (a blue
            screen).
          - If this is not set, debuglab does not change the value. The default of Windows is V(5).
