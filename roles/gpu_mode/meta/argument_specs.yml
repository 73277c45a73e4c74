---
argument_specs:
  main:
    short_description: Set each GPU's persistence, ECC, compute mode, MIG instances, power limit and Windows driver model
    description: >-
      This role sets the GPU modes with nvidia-smi. On Linux, it also installs C(debuglab-gpu-modes.service), which sets
      the modes again at each boot.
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
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      gpu_mode_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      gpu_mode_compute_mode:
        type: str
        choices: [default, exclusive_process, prohibited]
        description: >-
          The compute mode controls how many processes may create a CUDA context on a GPU. If this is not set, debuglab
          does not change the mode.
      gpu_mode_ecc:
        type: bool
        description: >-
          Turn error correction (ECC) of the GPU's memory on or off. A change needs a reboot. If this is not set,
          debuglab does not change ECC.
      gpu_mode_persistence:
        type: bool
        default: true
        description: >-
          On Linux, turn persistence mode on or off. In this mode the driver stays initialised while no program uses the
          GPU.
      gpu_mode_mig:
        type: raw
        description: >-
          The MIG instances of each GPU on Linux. Give a list with the MIG profile of each instance, such as
          V([3g.40gb, 2g.20gb, 2g.20gb]), or give V(false) to turn MIG off. If this is not set, debuglab does not change
          MIG.
      gpu_mode_power_limit:
        type: float
        description: >-
          The power limit of each GPU on Linux, in watts. The value must be in the range that the GPU supports. If this
          is not set, debuglab does not change the limit.
      gpu_mode_gpus:
        type: list
        elements: dict
        default: []
        description: >-
          Each entry sets modes for some of the host's GPUs. An entry overrides the other C(gpu_mode_) variables, and a
          later entry overrides an earlier entry.
        options:
          gpus:
            type: list
            elements: str
            required: true
            description:
              - The GPUs that this entry applies to. Give an index, a UUID, a PCI bus id in quotes, or whole words of a
                GPU's name, such as V(H100) or V(RTX 40*).
              - debuglab skips a name that matches no GPU of the host, so you can use one list for hosts with different
                GPUs.
          ecc:
            type: bool
            description: This overrides C(gpu_mode_ecc) for the GPUs of this entry.
          persistence:
            type: bool
            description: This overrides C(gpu_mode_persistence) for the GPUs of this entry.
          mig:
            type: raw
            description: This overrides C(gpu_mode_mig) for the GPUs of this entry.
          power_limit:
            type: float
            description: This overrides C(gpu_mode_power_limit) for the GPUs of this entry.
          driver_model:
            type: str
            choices: [wddm, tcc, mcdm]
            description: This overrides C(gpu_mode_driver_model) for the GPUs of this entry.
          compute_mode:
            type: str
            choices: [default, exclusive_process, prohibited]
            description: This overrides C(gpu_mode_compute_mode) for the GPUs of this entry.
      gpu_mode_driver_model:
        type: str
        choices: [wddm, tcc, mcdm]
        description: >-
          The driver model of every GPU on Windows. If this is not set, debuglab does not change the driver model.
