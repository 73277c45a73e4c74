---
- name: See that the host is a debug host
  hosts: all
  gather_facts: false
  vars:
    passed: "{{ judged.findings | selectattr('status', 'eq', 'ok') | map(attribute='id') }}"
    not_ok: "{{ judged.findings | rejectattr('status', 'eq', 'ok') | rejectattr('waiver', 'defined') }}"
    open_findings: "{{ not_ok | rejectattr('status', 'eq', 'unknown') + not_ok | selectattr('doubt', 'defined') | selectattr('doubt') }}"
    # Less is asked only if the survey found no GPU and the inventory accepts that. A broken driver does not count.
    has_gpu: "{{ 'gpu.present' not in judged.findings | selectattr('status', 'eq', 'blocked') | selectattr('waiver', 'defined') | map(attribute='id') }}"
  tasks:
    - name: Judge it
      debuglab.cuda.verify:
        fail_on_findings: false
      register: judged

    - name: It conforms, and a kernel built with -G has run
      ansible.builtin.assert:
        that:
          - judged.verdict == 'conforms'
          - open_findings == []
          - passed is superset(['proof.kernel', 'proof.sanitizer', 'proof.counters', 'proof.project', 'nsight.debugger'])
        fail_msg: "{{ not_ok | to_json }}"
        quiet: true
      when: has_gpu

    - name: Without a GPU, all is done that needs neither a GPU nor a forbidden reboot
      ansible.builtin.assert:
        that:
          - open_findings | rejectattr('status', 'in', ['pending'] if debuglab_reboot | default('') == 'never' else []) == []
          - not_ok | selectattr('status', 'eq', 'unknown') | map(attribute='id') is subset(['proof.kernel', 'proof.remote'])
          - passed is superset(['access.debugger_interface', 'monitor.wpf'])
          - passed is superset(installed_and_built if nsight_managed | default(true) else [])
        fail_msg: "{{ not_ok | to_json }}"
        quiet: true
      vars:
        installed_and_built: [toolkit.installed, nsight.tools, nsight.sample_project, proof.project]
      when: not has_gpu

    - name: Have a stock module read the registry, apart from our survey
      ansible.windows.win_regedit:
        path: "{{ item.path }}"
        name: "{{ item.name }}"
        data: "{{ item.data }}"
        type: dword
      check_mode: true
      register: value
      failed_when: value is changed
      loop:
        - path: HKLM:\SYSTEM\CurrentControlSet\Control\GraphicsDrivers
          name: "{{ 'TdrDelay' if tdr_enabled | default(true) else 'TdrLevel' }}"
          data: "{{ tdr_delay | default(10) if tdr_enabled | default(true) else 0 }}"
        - path: HKLM:\SOFTWARE\NVIDIA Corporation\GPUDebugger
          name: EnableInterface
          data: 1
        - path: HKLM:\SYSTEM\CurrentControlSet\Services\nvlddmkm\Global\NVTweak
          name: RmProfilingAdminOnly
          data: 0

    - name: Ask nvidia-smi for the driver
      ansible.windows.win_command:
        argv: [nvidia-smi.exe, -q, -x]
      changed_when: false
      register: smi
      failed_when: judged.driver not in smi.stdout
      when: has_gpu
