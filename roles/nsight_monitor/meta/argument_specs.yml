---
argument_specs:
  main:
    short_description: Set up the Nsight Monitor and the debugging users' settings
    description: >-
      It writes each listed user's settings, and adds a scheduled task that starts the Monitor when that user logs on.
    examples: |
      - hosts: windows_pcs
        roles:
          - role: debuglab.cuda.nsight_monitor
            vars:
              nsight_monitor_users: [student]
    options:
      nsight_monitor_managed:
        type: bool
        description: >-
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      nsight_monitor_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      nsight_monitor_users:
        type: list
        elements: str
        default: []
        description:
          - The accounts that debug on this host, such as V(dev) or V(LAB\\dev). They need not be logged on.
      nsight_monitor_autostart:
        type: bool
        default: true
        description: Start the Monitor when one of those users logs on, if the installed Nsight VSE has one.
      nsight_monitor_disable_wpf_acceleration:
        type: bool
        default: true
        description: Have those users' WPF programs, such as Visual Studio, draw without the GPU.
      nsight_monitor_cuda_attach:
        type: bool
        default: false
        description:
          - Let the debugger attach to those users' running CUDA programs, from their next log-on.
          - It sets E(NSIGHT_CUDA_DEBUGGER) and, where there is a Monitor, asks for its option of that name.
      nsight_monitor_port:
        type: int
        default: 8000
        description: The Monitor's port. Another than V(8000) needs a captured profile.
      nsight_monitor_secure_server:
        type: bool
        description: Whether the Monitor takes only secure connections. It needs a captured profile.
      nsight_monitor_per_connection_permission:
        type: bool
        description: Whether someone at the host has to accept each connection. It needs a captured profile.
      nsight_monitor_allowed_machines:
        type: list
        elements: str
        default: []
        description: The computers that the secure server admits. It needs a captured profile.
      nsight_monitor_profiles:
        type: list
        elements: dict
        default: []
        description: What the playbook C(debuglab.cuda.capture_monitor) wrote, one for each Nsight VSE release.
        options:
          format:
            type: int
            choices: [1]
            required: true
            description: The version of this structure.
          nsight_version:
            type: str
            required: true
            description: The release that it was captured on, and is given to.
          options:
            type: dict
            default: {}
            description: The options that the inventory asked for at the capture.
            options:
              port:
                type: int
                description: C(nsight_monitor_port) at that time.
              cuda_attach:
                type: bool
                description: C(nsight_monitor_cuda_attach) at that time.
              secure_server:
                type: bool
                description: C(nsight_monitor_secure_server) at that time.
              per_connection_permission:
                type: bool
                description: C(nsight_monitor_per_connection_permission) at that time.
              allowed_machines:
                type: list
                elements: str
                description: C(nsight_monitor_allowed_machines) at that time.
          machine:
            type: list
            elements: dict
            default: []
            description: Values below HKEY_LOCAL_MACHINE, and files of the machine.
            options: &setting
              path:
                type: str
                required: true
                description: The registry key, or the file.
              name:
                type: raw
                description: The value's name. Unset, it is the key's default value.
              kind:
                type: str
                required: true
                choices: [File, String, ExpandString, MultiString, Binary, DWord, QWord]
                description: The value's type.
              data:
                type: str
                required: true
                description: As JSON. A file's is base64, and V(null) stands for something that must not be there.
          user:
            type: list
            elements: dict
            default: []
            description: The same for each user's hive and profile folder.
            options: *setting
