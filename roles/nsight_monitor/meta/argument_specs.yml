---
argument_specs:
  main:
    short_description: Set up the Nsight Monitor and the settings of the users who debug
    description: >-
      This role writes each listed user's debugging settings. The role also adds a scheduled task that starts the Nsight
      Monitor when a user in C(nsight_monitor_users) logs on. For a group, a scheduled task does both whenever a member
      logs on.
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
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      nsight_monitor_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      nsight_monitor_users:
        type: list
        elements: str
        default: []
        description: >-
          The Windows accounts and groups that debug on this host, such as V(dev), V(LAB\\dev) or V(LAB\\Students).
          An account gets its settings at once, even if it is logged off. A member of a group gets them at log-on.
      nsight_monitor_autostart:
        type: bool
        default: true
        description: >-
          Start the Nsight Monitor when a user in C(nsight_monitor_users) logs on. debuglab starts the Monitor only if
          the installed Nsight VSE includes the Monitor.
      nsight_monitor_disable_wpf_acceleration:
        type: bool
        default: true
        description: >-
          Turn off GPU acceleration in WPF programs, such as Visual Studio, for the users in C(nsight_monitor_users).
      nsight_monitor_cuda_attach:
        type: bool
        default: false
        description:
          - Allow the debugger to attach to running CUDA programs of the users in C(nsight_monitor_users). The
            permission to attach takes effect when a user next logs on.
          - The role sets E(NSIGHT_CUDA_DEBUGGER). If the Nsight Monitor is installed, the Monitor's own CUDA attach
            option must also be on.
      nsight_monitor_port:
        type: int
        default: 8000
        description: >-
          The TCP port of the Nsight Monitor. A port other than V(8000) needs recorded Monitor settings in
          C(nsight_monitor_profiles).
      nsight_monitor_secure_server:
        type: bool
        description: >-
          Make the Nsight Monitor accept only secure connections. This option needs recorded Monitor settings in
          C(nsight_monitor_profiles).
      nsight_monitor_per_connection_permission:
        type: bool
        description: >-
          Require that a person at the host accepts each connection to the Nsight Monitor. This option needs recorded
          Monitor settings in C(nsight_monitor_profiles).
      nsight_monitor_allowed_machines:
        type: list
        elements: str
        default: []
        description: >-
          The computers that may connect when the Nsight Monitor accepts only secure connections. This option needs
          recorded Monitor settings in C(nsight_monitor_profiles).
      nsight_monitor_profiles:
        type: list
        elements: dict
        default: []
        description: >-
          The Nsight Monitor settings that the playbook C(debuglab.cuda.capture_monitor) recorded. The list has one
          entry for each Nsight VSE release.
        options:
          format:
            type: int
            choices: [1]
            required: true
            description: The version number of this entry's format.
          nsight_version:
            type: str
            required: true
            description: >-
              The Nsight VSE release on which the settings were captured. debuglab applies the captured settings only to
              hosts with the same Nsight VSE release.
          options:
            type: dict
            default: {}
            description: The Nsight Monitor options that the inventory requested when the settings were captured.
            options:
              port:
                type: int
                description: The value of C(nsight_monitor_port) when the settings were captured.
              cuda_attach:
                type: bool
                description: The value of C(nsight_monitor_cuda_attach) when the settings were captured.
              secure_server:
                type: bool
                description: The value of C(nsight_monitor_secure_server) when the settings were captured.
              per_connection_permission:
                type: bool
                description: The value of C(nsight_monitor_per_connection_permission) when the settings were captured.
              allowed_machines:
                type: list
                elements: str
                description: The value of C(nsight_monitor_allowed_machines) when the settings were captured.
          machine:
            type: list
            elements: dict
            default: []
            description: >-
              The captured registry values under HKEY_LOCAL_MACHINE, and the captured files that apply to all users.
            options: &setting
              path:
                type: str
                required: true
                description: The path of the registry key or of the file.
              name:
                type: raw
                description: >-
                  The name of the registry value. If this is not set, the entry is for the key's default value.
              kind:
                type: str
                required: true
                choices: [File, String, ExpandString, MultiString, Binary, DWord, QWord]
                description: The type of the registry value, or V(File) for a file.
              data:
                type: str
                required: true
                description: >-
                  The data of the registry value or file, as JSON. A file's content is encoded in base64. V(null) means
                  that the value or file must not exist.
          user:
            type: list
            elements: dict
            default: []
            description: >-
              The captured registry values and files that debuglab writes to each user's registry hive and profile
              folder.
            options: *setting
