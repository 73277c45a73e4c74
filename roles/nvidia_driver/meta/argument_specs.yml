---
argument_specs:
  main:
    short_description: Install NVIDIA's driver and hold it at its version
    description: >-
      On Linux it sets up the repository, installs the driver's packages with apt or dnf, and holds them. It blocks
      nouveau, writes the module options to C(/etc/modprobe.d), rebuilds the initramfs, and enables the driver's
      services. On Windows it runs NVIDIA's installer.
    examples: |
      - hosts: gpu_servers
        become: true
        roles:
          - role: debuglab.cuda.nvidia_driver
            vars:
              nvidia_driver_version: "580"
    options:
      nvidia_driver_managed:
        type: bool
        description: >-
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      nvidia_driver_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      nvidia_driver_version:
        type: str
        description:
          - A branch, such as V(580), or an exact version, such as V(580.82.07). Quote it.
          - Unset, a driver that is there stays, and a host without one gets the newest for its GPUs. On Windows, one that
            is too old for the toolkit is replaced.
      nvidia_driver_source:
        type: str
        choices: [nvidia, distribution]
        description:
          - Linux. V(nvidia) is NVIDIA's repository or C(debuglab_nvidia_mirror); V(distribution) is Debian's or Ubuntu's archive.
          - Unset, it is where the installed driver came from, and V(nvidia) for a host without one.
      nvidia_driver_module:
        type: str
        choices: [auto, open, proprietary]
        default: auto
        description:
          - Linux. The kind of kernel module.
          - V(auto) goes by the GPUs' PCI ids. Where they take both, the installed kind stays, and else NVIDIA's default is taken.
      nvidia_driver_desktop:
        type: bool
        default: false
        description: Linux. Also install the graphics libraries and the X driver. Those that are there are never taken away.
      nvidia_driver_hold:
        type: bool
        default: true
        description: Linux. Keep upgrades, unattended ones too, from moving any of the driver's packages.
      nvidia_driver_fabric_manager:
        type: bool
        description: Linux. Whether to run fabric manager, at the driver's version. By default, where there is an NVSwitch.
      nvidia_driver_hold_kernel:
        type: bool
        default: false
        description: Linux. Keep upgrades from bringing a new kernel, and so its security fixes too.
      nvidia_driver_persistenced:
        type: bool
        default: false
        description: Linux. Run nvidia-persistenced as the distribution's service. V(false) leaves it as it was found.
      nvidia_driver_imex:
        type: bool
        default: false
        description: Linux. Run IMEX, at the driver's version. Its C(nodes_config.cfg) is yours to write.
      nvidia_driver_dcgm:
        type: bool
        default: false
        description: Linux. Run DCGM's host engine. A host that has none gets DCGM 4.
      nvidia_driver_peermem:
        type: bool
        default: false
        description: Linux. Load nvidia-peermem at every boot. OFED must have been there when the driver was built.
      nvidia_driver_module_options:
        type: list
        elements: str
        default: []
        description: Linux. Options of the kernel module, each as C(NVreg_Name=value). They take a reboot.
      nvidia_driver_installer:
        type: str
        description:
          - On Windows, the driver's package, as a URL, a share, a path on the host or a path on the controller.
          - By default NVIDIA's download of an exact C(nvidia_driver_version). With no version, a host that has no
            driver, or one that is too old for the toolkit, gets the one in the toolkit's installer, up to CUDA 12.9.
      nvidia_driver_product_line:
        type: str
        choices: [geforce, geforce_laptop, workstation, data_center]
        description:
          - On Windows, which of NVIDIA's downloads of an exact C(nvidia_driver_version) to take.
          - By default it goes by the GPUs. Without a driver a workstation card can't be told from a GeForce.
      nvidia_driver_checksum:
        type: str
        description: That package's SHA-256. Unset, it has to bear NVIDIA's signature.
