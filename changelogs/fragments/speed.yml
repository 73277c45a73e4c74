---
minor_changes:
  - nvidia_driver - the role downloads NVIDIA's signing key only once.
