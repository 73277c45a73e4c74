---
argument_specs:
  main:
    short_description: Let Docker, containerd and Podman containers use the GPUs
    description: >-
      This role installs NVIDIA's container toolkit, adds NVIDIA's runtime to Docker and containerd, and writes a CDI
      (Container Device Interface) spec. The role also installs C(debuglab-cdi.service), which writes the spec again at
      each boot.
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
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      gpu_containers_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      gpu_containers_runtimes:
        type: list
        elements: str
        choices: [docker, containerd, podman]
        default: []
        description: The container engines whose containers may use the GPUs. The engines must already be installed.
      gpu_containers_version:
        type: str
        description:
          - The version of NVIDIA's container toolkit, such as V(1.17.8). Put the value in quotes.
          - If this is not set, debuglab keeps an installed container toolkit. A host without the container toolkit gets
            the newest version.
      gpu_containers_hold:
        type: bool
        default: true
        description: >-
          Prevent system upgrades, including unattended upgrades, from changing the container toolkit's packages.
      gpu_containers_proof_image:
        type: str
        description:
          - A container image that has nvcc and cuda-gdb. The proof (debuglab's debugger test) then also stops at a
            breakpoint in a CUDA kernel inside a container of this image.
          - Pull the image as root first. Use Docker or Podman, whichever comes first in C(gpu_containers_runtimes).
