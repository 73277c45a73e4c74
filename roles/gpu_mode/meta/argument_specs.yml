---
argument_specs:
  main:
    short_description: Set each GPU's persistence, ECC, compute mode, MIG instances, power limit and Windows driver model
    description: >-
      It sets the modes with nvidia-smi. On Linux it also installs C(debuglab-gpu-modes.service), which sets them
      again at each boot.
    examples: |
      - hosts: gpu_servers
        become: true
        roles:
          - role: debuglab.cuda.gpu_mode
            vars:
              gpu_mode_ecc: true
              gpu_mode_gpus:
                - gpus: [H100]
                  compute_mode: exclusive_process
    options:
      gpu_mode_managed:
        type: bool
        description: >-
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      gpu_mode_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      gpu_mode_compute_mode:
        type: str
        choices: [default, exclusive_process, prohibited]
        description: Who may create contexts on a GPU. Unset, it is left alone.
      gpu_mode_ecc:
        type: bool
        description: Whether memory is error-corrected. A change takes a reboot. Unset, it is left alone.
      gpu_mode_persistence:
        type: bool
        default: true
        description: Linux. Whether the driver stays initialised while no program uses a GPU.
      gpu_mode_mig:
        type: raw
        description:
          - Linux. A list with the profile of each MIG instance, such as V([3g.40gb, 2g.20gb, 2g.20gb]), or V(false) for
            whole GPUs. Unset, it is left alone.
      gpu_mode_power_limit:
        type: float
        description: Linux. Each GPU's power limit in watts, within the card's range. Unset, it is left alone.
      gpu_mode_gpus:
        type: list
        elements: dict
        default: []
        description: Modes for some of the GPUs. They override those above, and a later entry overrides an earlier one.
        options:
          gpus:
            type: list
            elements: str
            required: true
            description:
              - Each an index, a UUID, a bus id in quotes, or whole words of a name, such as V(H100) or V(RTX 40*).
              - A name that no GPU of a host has is skipped, so that one list can serve a mixed group.
          ecc:
            type: bool
            description: As C(gpu_mode_ecc).
          persistence:
            type: bool
            description: As C(gpu_mode_persistence).
          mig:
            type: raw
            description: As C(gpu_mode_mig).
          power_limit:
            type: float
            description: As C(gpu_mode_power_limit).
          driver_model:
            type: str
            choices: [wddm, tcc, mcdm]
            description: As C(gpu_mode_driver_model).
          compute_mode:
            type: str
            choices: [default, exclusive_process, prohibited]
            description: As C(gpu_mode_compute_mode).
      gpu_mode_driver_model:
        type: str
        choices: [wddm, tcc, mcdm]
        description: On Windows, the driver model of every GPU. Unset, it is left alone.
