---
# The plan comes from plugins/plugin_utils/subjects/gpu_mode/windows_plan.py.
- name: Record the modes as they were found
  debuglab.cuda.win_record:
    name: "{{ item.name }}"
    content: "{{ item.content }}"
  loop: "{{ __gpu_mode_plan.first_record }}"
  loop_control:
    label: "{{ item.name }}"

- name: Name the modes that would be set
  ansible.builtin.debug:
    msg: "{{ __gpu_mode_plan.commands | map(attribute='goal') }}"
  changed_when: true
  when: ansible_check_mode and __gpu_mode_plan.commands is truthy

- name: Set the modes and read them back
  when: not ansible_check_mode
  block:
    # nvidia-smi says "All done." and may exit 0 when it has failed, so only the read-back judges.
    - name: Set the modes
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

    - name: Read the modes back
      debuglab.cuda.plan:
        role: gpu_mode
      register: __gpu_mode_after

    - name: Fail for a mode that did not take
      ansible.builtin.fail:
        msg: "{{ item.item.goal }} did not take. nvidia-smi said: {{ item.stdout | default(item.msg) }}"
      loop: "{{ __gpu_mode_set.results }}"
      loop_control:
        label: "{{ item.item.goal }}"
      when: item.item.goal in __gpu_mode_after.unmet | default([])

    - name: Strike out what is back as it was found
      debuglab.cuda.win_record:
        name: "{{ item.name }}"
        content: "{{ item.content }}"
        reboot_for: "{{ item.reboot_for }}"
      loop: "{{ __gpu_mode_after.last_record | default([]) }}"
      loop_control:
        label: "{{ item.name }}"
