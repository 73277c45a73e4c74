---
minor_changes:
  - nvidia_driver - the role lets dnf use the CRB repository while it changes the driver. On Debian, it enables
    ``contrib`` for NVIDIA's driver.
  - nvidia_driver - the role refuses a real-time kernel on Ubuntu before it changes the driver.
  - cuda_toolkit - the version tables for Linux include CUDA 13.5 and driver 620.
  - If debuglab can't collect facts from a host because of a known error, such as sudo-rs's password prompt, the report
    names the cause.
