---
argument_specs:
  main:
    short_description: Install or adopt a CUDA toolkit
    description: >-
      On Linux it installs the toolkit from packages or from conda-forge, sets C(/usr/local/cuda), and writes
      C(/etc/profile.d) and modulefiles. On Windows it runs NVIDIA's installer, and sets C(CUDA_PATH) and C(Path).
    examples: |
      - hosts: gpu_servers
        become: true
        roles:
          - role: debuglab.cuda.cuda_toolkit
            vars:
              cuda_toolkit_source: packages
              cuda_toolkit_version: "13.0"
              cuda_toolkit_extra_versions: ["12.8"]
    options:
      cuda_toolkit_managed:
        type: bool
        description: >-
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      cuda_toolkit_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      cuda_toolkit_source:
        type: str
        choices: [packages, conda, existing]
        default: packages
        description:
          - V(packages) is the system's packages on Linux and NVIDIA's installer on Windows.
          - V(conda) is one folder from conda-forge, without root; it is the C(local) profile's default.
          - V(existing) adopts the toolkit that is there, and installs nothing.
      cuda_toolkit_version:
        type: str
        description:
          - A release, such as V(12.9), or a major one, such as V(12). Quote it. An update's number is not compared.
          - Unset, a toolkit that is there stays, and a host without one gets the newest that its driver and GPUs can run.
      cuda_toolkit_prefix:
        type: str
        description:
          - The folder of the conda source.
          - By default C(/opt/debuglab/cuda) for root, and C(~/.local/share/debuglab/cuda) for other users.
      cuda_toolkit_path:
        type: str
        description:
          - The folder of the existing toolkit, the one that holds C(bin/nvcc).
          - By default it is looked for in C(/usr/local), in C(/opt/cuda) and on the E(PATH); on Windows, in the
            installer's own folder and in E(CUDA_PATH).
      cuda_toolkit_channel:
        type: str
        default: conda-forge
        description: The conda source's channel, by name, or the URL of a mirror of it.
      cuda_toolkit_extra_versions:
        type: list
        elements: str
        default: []
        description: Linux packages. More releases, such as V(12.8), to have beside the default one, each with its tools.
      cuda_toolkit_libraries:
        type: bool
        default: true
        description:
          - Linux. Also install cuBLAS, cuFFT and the other libraries with their headers, several gigabytes.
          - With the conda source it is off unless you set it, and brings the three whose headers a PyTorch extension
            includes, which are cuBLAS, cuSPARSE and cuSOLVER.
      cuda_toolkit_modules:
        type: bool
        default: false
        description:
          - Linux. Write a modulefile C(cuda/RELEASE) for each installed release, for Lmod and Environment Modules.
          - It needs root, and one of those two. V(false) removes ours.
      cuda_toolkit_exclusive:
        type: bool
        default: false
        description:
          - NVIDIA's Linux packages. Remove every release that is neither the default nor in C(cuda_toolkit_extra_versions),
            whoever installed it. One that a process uses or another package needs stays.
      cuda_toolkit_repository:
        type: str
        choices: [nvidia, distribution]
        default: nvidia
        description:
          - Linux packages. Where the toolkit and the tools come from.
          - V(distribution) is the one release in Debian's or Ubuntu's archive, and needs that archive's driver.
      cuda_toolkit_installer:
        type: str
        description:
          - On Windows, the toolkit's installer, as a URL, a share, a path on the host or a path on the controller.
          - By default NVIDIA's download, from CUDA 11.8 on.
      cuda_toolkit_checksum:
        type: str
        description: That installer's SHA-256. Unset, the one in debuglab's table holds, or else NVIDIA's signature.
      cuda_toolkit_components:
        type: list
        elements: str
        default: []
        description:
          - On Windows, components to have beside those that build and debug a kernel, such as V(cublas) and
            V(cublas_dev), without their version; or V(all). The driver is never among them.
