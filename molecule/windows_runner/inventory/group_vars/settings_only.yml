---
# With no installer, the settings are tested even on a day when an installer fails.
visual_studio_managed: false
nvidia_driver_managed: false
cuda_toolkit_managed: false
nsight_managed: false
