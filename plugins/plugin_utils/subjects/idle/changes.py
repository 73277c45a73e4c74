"""Which repairs disturb the people on a host. Each is named by its role, or by the check that asks for it."""

# They end or disturb GPU jobs. A job loads the toolkit's libraries and tools for as long as it runs.
DISTURB_JOBS = (
    "nvidia_driver",
    "gpu_mode",
    "containers.removed",
    "containers.version",
    "nsight.removed",
    "toolkit.exclusive",
    "toolkit.removed",
)
# They replace the driver's libraries, so that CUDA fails until the reboot.
REPLACE_DRIVER = ("driver.version", "driver.packages")
# They belong to a role of the driver or the GPUs, and only write a file that no program of CUDA reads.
LEAVE_GPUS_ALONE = ("driver.hold", "driver.kernel_hold", "driver.repository", "gpu.modes_at_boot")
# They are usually `pending` once they are made. Only forecasts rely on this.
END_IN_REBOOT = (
    *REPLACE_DRIVER,
    "access.counters",
    "driver.module_options",
    "gpu.driver_model",
    "gpu.ecc",
    "tdr.restored",
    "tdr.settings",
)
# What each scheduler has to be told after a repair. The plan says so, since debuglab does not do it.
SCHEDULER_FOLLOWS: dict[str, dict[str, str]] = {
    "slurm": {
        "gpu.mig": "Slurm has to follow the MIG layout: drain these nodes yourself, and resume them once Gres= in "
        "slurm.conf and gres.conf match it and slurmd has been restarted",
    },
    "kubernetes": {
        "gpu.mig": "Kubernetes has to follow the MIG layout: cordon these nodes yourself, and uncordon them once "
        "you have restarted NVIDIA's device plugin on them",
    },
}
