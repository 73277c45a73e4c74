---
- name: Read all that the roles may change
  debuglab.cuda.win_survey:
    users: "{{ nsight_monitor_users }}"
    machine_values:
      - {key: 'SYSTEM\CurrentControlSet\Control\GraphicsDrivers', name: TdrLevel}
      - {key: 'SYSTEM\CurrentControlSet\Control\GraphicsDrivers', name: TdrDelay}
      - {key: 'SOFTWARE\NVIDIA Corporation\GPUDebugger', name: EnableInterface}
      - {key: 'SYSTEM\CurrentControlSet\Services\nvlddmkm\Global\NVTweak', name: RmProfilingAdminOnly}
    user_values:
      - {key: 'Software\Microsoft\Avalon.Graphics', name: DisableHWAcceleration}
      - {key: Environment, name: NSIGHT_CUDA_DEBUGGER}
    machine_files: ['%ProgramFiles%\debuglab\Set-DebuglabUser.ps1']
  register: seen

- name: Every probe of the survey has worked
  ansible.builtin.assert:
    that: broken_probes == []
    fail_msg: "{{ broken_probes | to_json }}"
    quiet: true
  vars:
    broken_probes: "{{ seen.survey | dict2items | selectattr('value.error', 'defined') }}"

- name: Keep the parts that have to come back
  ansible.builtin.set_fact:
    as_found_file: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/as-found-{{ inventory_hostname }}.json"
    host_state:
      machine: "{{ seen.survey.settings.registry }}"
      logon_script: "{{ seen.survey.settings.files }}"
      users: "{{ seen.survey.users | map(attribute='registry', default={}) | map('dict2items') | flatten | selectattr('value') }}"
      programs: "{{ seen.survey.programs | rejectattr('owner', 'eq', 'visual_studio') | map(attribute='key') | sort }}"
      visual_studio: "{{ seen.survey.visual_studio | map(attribute='path') | sort }}"
      modes: "{{ seen.survey.nvidia_smi.output | default('') | regex_findall('<(?:current_dm|current_ecc|compute_mode)>[^<]*') }}"
      rules: "{{ seen.survey.firewall.rules | selectattr('Group', 'eq', 'debuglab') | map(attribute='DisplayName') | sort }}"
      tasks: "{{ seen.survey.monitor.tasks | sort }}"
      projects: "{{ seen.survey.projects }}"
