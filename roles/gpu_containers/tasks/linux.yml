---
# The plan comes from plugins/plugin_utils/subjects/containers/plan.py.
- name: Remove NVIDIA's runtime from the container engines that the inventory no longer lists
  debuglab.cuda.container_runtime:
    engine: "{{ item }}"
    state: absent
  loop: "{{ __gpu_containers_plan.remove_from }}"

- name: Install or remove the packages of NVIDIA's container toolkit
  debuglab.cuda.role_packages:
    role: gpu_containers
  when: __gpu_containers_plan.packages

# The package hold and the CDI spec depend on which packages are installed.
- name: Plan again, with the new packages
  debuglab.cuda.plan:
    role: gpu_containers
    again: true
  register: __gpu_containers_settings

- name: Write the package hold and files/debuglab-cdi.service
  debuglab.cuda.write_files:
    changes: "{{ __gpu_containers_settings.files }}"
  when: __gpu_containers_settings.files is not none

# The CDI spec lists only device files that exist, so the first two commands create these files. The feature flag keeps
# the spec readable by Podman before 5.1. files/debuglab-cdi.service runs the same commands at each boot.
- name: Write the CDI spec
  ansible.builtin.command:
    argv:
      - /bin/sh
      - -c
      - >-
        nvidia-smi -L;
        nvidia-modprobe -u -c=0;
        NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes
        nvidia-ctk cdi generate --output=/var/run/cdi/nvidia.yaml
  changed_when: true
  when: __gpu_containers_settings.renew_spec

- name: Add NVIDIA's runtime to the settings of Docker or containerd
  debuglab.cuda.container_runtime:
    engine: "{{ item }}"
  loop: "{{ __gpu_containers_settings.add_to }}"
