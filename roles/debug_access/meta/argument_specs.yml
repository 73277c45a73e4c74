---
argument_specs:
  main:
    short_description: Let ordinary users debug and profile
    description: >-
      On Linux, this role writes files in C(/etc/modprobe.d), C(/etc/sysctl.d) and C(/etc/tmpfiles.d), and each listed
      user's C(~/.cuda-gdbinit). If you set C(debug_access_group), the role also installs C(debuglab-profiling.service).
      On Windows, the role sets two registry values.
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
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      debug_access_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      debug_access_counters:
        type: bool
        default: true
        description:
          - Allow every user, or only the members of C(debug_access_group), to read the GPU's performance counters.
            Allowing every user needs a reboot.
          - V(false) restores the setting that the host had before debuglab changed it.
      debug_access_group:
        type: str
        description:
          - On Linux, allow only the members of this group to read the GPU's performance counters. Profiling for one
            group needs driver 565 or later, and no reboot. With a driver older than 610, members must start a profiler
            as C(with-counters ncu …).
          - If you set a group, debuglab manages this role under any profile. C(debug_access_attach) and
            C(debug_access_perf_events) can't be limited to a group, so they are then off by default. If you turn on
            attaching or CPU sampling, the permission applies to every user.
      debug_access_attach:
        type: bool
        default: true
        description: >-
          On Linux, allow users to attach a debugger to their own processes, by setting C(ptrace_scope) to 0. V(false)
          restores the value that the host had before debuglab changed it.
      debug_access_perf_events:
        type: str
        choices: ["off", process, system]
        default: process
        description:
          - On Linux, this sets what Nsight Systems may sample on the CPU without root.
          - V(process) allows sampling the user's own processes, and needs C(perf_event_paranoid) at 2 or lower.
            V(system) allows sampling the whole system, and needs C(perf_event_paranoid) at 0. V(off) restores the value
            that the host had before debuglab changed it.
      debug_access_temp_folder:
        type: bool
        default: true
        description: >-
          On Linux, keep C(/tmp/cuda-dbg) writable for all users. cuda-gdb uses this one folder for every user.
      debug_access_users:
        type: list
        elements: str
        default: []
        description: On Linux, for each of these users, debuglab writes C(debug_access_cuda_gdb_settings) into C(~/.cuda-gdbinit).
      debug_access_cuda_gdb_settings:
        type: dict
        default: {}
        description:
          - >-
            The settings for cuda-gdb's C(set cuda) command on Linux, such as C(api_failures: stop).
          - debuglab tests each name and value with the installed cuda-gdb before it writes them.
      debug_access_debugger_interface:
        type: bool
        default: true
        description: >-
          On Windows, turn on the driver's debugger interface. Compute Sanitizer needs this interface, and so does
          cuda-gdb in WSL.
