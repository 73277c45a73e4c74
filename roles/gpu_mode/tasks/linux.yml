---
# The plan comes from plugins/plugin_utils/subjects/gpu_mode/linux_plan.py.
# debuglab-gpu-modes.service runs plugins/module_utils/gpu_modes.py at each boot.
- name: Write the undo record, /etc/debuglab/gpu-modes.json and files/debuglab-gpu-modes.service
  debuglab.cuda.write_files:
    changes: "{{ __gpu_mode_plan.files }}"
  when: __gpu_mode_plan.files is not none

- name: Set the GPU modes with nvidia-smi
  debuglab.cuda.nvidia_gpu:
    gpus: ["{{ item.uuid }}"]
    persistence: "{{ item.persistence | default(omit) }}"
    ecc: "{{ item.ecc | default(omit) }}"
    compute_mode: "{{ item.compute_mode | default(omit) }}"
    mig: "{{ item.mig | default(omit) }}"
    power_limit: "{{ item.power_limit | default(omit) }}"
    force: "{{ __gpu_mode_plan.force }}"
  loop: "{{ __gpu_mode_plan.gpus }}"
  loop_control:
    label: "{{ item.label }}"

- name: Remove the undo record, after the original GPU modes are restored
  debuglab.cuda.write_files:
    changes: "{{ __gpu_mode_plan.last_files }}"
  when: __gpu_mode_plan.last_files is not none
