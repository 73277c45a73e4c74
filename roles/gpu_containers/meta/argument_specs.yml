---
argument_specs:
  main:
    short_description: Give the GPUs to Docker, containerd and Podman
    description: >-
      It installs NVIDIA's container toolkit, adds NVIDIA's runtime to Docker and containerd, and writes a CDI spec.
      It installs C(debuglab-cdi.service), which writes the spec again at each boot.
    examples: |
      - hosts: gpu_servers
        become: true
        roles:
          - role: debuglab.cuda.gpu_containers
            vars:
              gpu_containers_runtimes: [docker, podman]
    options:
      gpu_containers_managed:
        type: bool
        description: >-
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      gpu_containers_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      gpu_containers_runtimes:
        type: list
        elements: str
        choices: [docker, containerd, podman]
        default: []
        description: The engines whose containers are to get the GPUs. They must be installed already.
      gpu_containers_version:
        type: str
        description:
          - The version of NVIDIA's container toolkit, such as V(1.17.8). Quote it.
          - Unset, a toolkit that is there stays, and a host without one gets the newest.
      gpu_containers_hold:
        type: bool
        default: true
        description: Keep upgrades, unattended ones too, from moving the toolkit's packages.
      gpu_containers_proof_image:
        type: str
        description:
          - An image with nvcc and cuda-gdb, in which the proof also stops in a kernel.
          - Root must have pulled it, with the first of Docker and Podman in C(gpu_containers_runtimes).
