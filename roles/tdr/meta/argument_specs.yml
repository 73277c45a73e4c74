---
argument_specs:
  main:
    short_description: Turn Windows' GPU timeout off, or lengthen it
    description: >-
      It sets C(TdrLevel), C(TdrDelay) and C(TdrDdiDelay) in the registry. A change needs a reboot.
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
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      tdr_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      tdr_enabled:
        type: bool
        default: true
        description:
          - Whether Windows resets a GPU that stops answering. With V(false), a kernel that hangs on the display's GPU
            freezes the screen until the host is rebooted.
      tdr_delay:
        type: int
        default: 10
        description: Seconds that a GPU may take to answer. V(2) is Windows' default, and takes the value away.
      tdr_ddi_delay:
        type: int
        description:
          - Seconds that a thread may stay in the driver before Windows stops with a bug check.
          - Unset, it is left alone. V(5) is Windows' default.
