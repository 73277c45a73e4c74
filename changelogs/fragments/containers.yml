---
minor_changes:
  - gpu_containers - this new role lets Docker, containerd and Podman use the GPUs, and keeps the CDI spec up to date.
  - nvidia_driver - the role can run nvidia-persistenced, IMEX and DCGM, load nvidia-peermem, and hold the kernel at its
    version.
  - debuglab audits a node whose driver is managed by NVIDIA's GPU Operator, and does not change that driver.
  - The proof (the breakpoint test) runs on a MIG instance. With ``gpu_containers_proof_image``, it also runs in a
    container.
  - "``debuglab connect --container`` prints the flags that cuda-gdb needs in a container, and writes a devcontainer
    file with them."
bugfixes:
  - "``gpu.unshared`` no longer reports a GPU in MIG mode as ``blocked``, because the debugger works on a MIG instance."
  - "``firewall.exposed`` reports a cuda-gdbserver in a container only if the host publishes its port. The finding names
    the host's port."
