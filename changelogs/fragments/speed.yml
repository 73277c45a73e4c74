---
minor_changes:
  - nvidia_driver - NVIDIA's signing key is downloaded once.
