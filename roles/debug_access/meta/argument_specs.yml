---
argument_specs:
  main:
    short_description: Let ordinary users debug and profile
    description: >-
      On Linux it writes files in C(/etc/modprobe.d), C(/etc/sysctl.d) and C(/etc/tmpfiles.d), and each listed user's
      C(~/.cuda-gdbinit). For a group it installs C(debuglab-profiling.service). On Windows it sets two registry
      values.
    examples: |
      - hosts: debug_hosts
        become: true
        roles:
          - role: debuglab.cuda.debug_access
            vars:
              debug_access_users: [student]
              debug_access_cuda_gdb_settings:
                api_failures: stop
    options:
      debug_access_managed:
        type: bool
        description: >-
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      debug_access_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      debug_access_counters:
        type: bool
        default: true
        description:
          - Let every user, or C(debug_access_group), read the GPU's performance counters. For every user it takes a reboot.
          - V(false) puts back what was found.
      debug_access_group:
        type: str
        description:
          - Linux. Give the counters to this group's members alone, with no reboot. It needs driver 565 or later;
            before 610 they run C(with-counters ncu …).
          - Naming a group brings this role in under any profile. C(debug_access_attach) and C(debug_access_perf_events)
            can't be limited to a group, so they are then off unless you set them, and hold for every user if you do.
      debug_access_attach:
        type: bool
        default: true
        description: Linux. Let users attach to their own processes (C(ptrace_scope) 0). V(false) puts back what was found.
      debug_access_perf_events:
        type: str
        choices: ["off", process, system]
        default: process
        description:
          - Linux. What Nsight Systems may sample on the CPU without root.
          - V(process) needs C(perf_event_paranoid) at 2 or lower, and V(system) at 0. V(off) puts back what was found.
      debug_access_temp_folder:
        type: bool
        default: true
        description: Linux. Keep C(/tmp/cuda-dbg), which cuda-gdb shares among all users, writable for them all.
      debug_access_users:
        type: list
        elements: str
        default: []
        description: Linux. The users whose C(~/.cuda-gdbinit) gets C(debug_access_cuda_gdb_settings).
      debug_access_cuda_gdb_settings:
        type: dict
        default: {}
        description:
          - "Linux. Settings of C(set cuda), such as C(api_failures: stop)."
          - Each name and value is tried on the installed debugger first.
      debug_access_debugger_interface:
        type: bool
        default: true
        description: On Windows, turn on the driver's debugger interface, which Compute Sanitizer and WSL's cuda-gdb need.
