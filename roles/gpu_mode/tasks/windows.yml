---
# The plan comes from plugins/plugin_utils/subjects/gpu_mode/windows_plan.py.
- name: Record the original GPU modes
  debuglab.cuda.win_record:
    name: "{{ item.name }}"
    content: "{{ item.content }}"
  loop: "{{ __gpu_mode_plan.first_record }}"
  loop_control:
    label: "{{ item.name }}"

- name: Show the GPU modes that a real run would set
  ansible.builtin.debug:
    msg: "{{ __gpu_mode_plan.commands | map(attribute='goal') }}"
  changed_when: true
  when: ansible_check_mode and __gpu_mode_plan.commands is truthy

- name: Set the GPU modes and verify them
  when: not ansible_check_mode
  block:
    # nvidia-smi prints "All done." and may exit with 0 even if it failed. So a later task reads the modes to check.
    - name: Set the GPU modes with nvidia-smi
      ansible.windows.win_command:
        # The option is -e for ECC, -dm for the driver model, or -c for the compute mode.
        argv: ["{{ item.nvidia_smi }}", -i, "{{ item.gpu }}", "{{ item.option }}", "{{ item.value }}"]
      timeout: 300
      failed_when: false
      changed_when: true
      loop: "{{ __gpu_mode_plan.commands }}"
      loop_control:
        label: "{{ item.goal }}"
      register: __gpu_mode_set

    - name: Read the GPU modes again
      debuglab.cuda.plan:
        role: gpu_mode
      register: __gpu_mode_after

    - name: Fail if a GPU mode did not change
      ansible.builtin.fail:
        msg: "{{ item.item.goal }} did not take effect. nvidia-smi said: {{ item.stdout | default(item.msg) }}"
      loop: "{{ __gpu_mode_set.results }}"
      loop_control:
        label: "{{ item.item.goal }}"
      when: item.item.goal in __gpu_mode_after.unmet | default([])

    - name: Remove restored GPU modes from the undo record
      debuglab.cuda.win_record:
        name: "{{ item.name }}"
        content: "{{ item.content }}"
        reboot_for: "{{ item.reboot_for }}"
      loop: "{{ __gpu_mode_after.last_record | default([]) }}"
      loop_control:
        label: "{{ item.name }}"
