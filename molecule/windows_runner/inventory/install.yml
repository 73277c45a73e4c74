---
over_winrm:
  hosts:
    runner:
  vars:
    # CUDA 12.9 includes the last Nsight VSE that has the Nsight Monitor.
    cuda_toolkit_version: "12.9"
    # The controller shares the runner's disk, which would otherwise hold the 3 GB installer twice.
    debuglab_installer_download: host
