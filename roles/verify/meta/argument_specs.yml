---
argument_specs:
  main:
    short_description: Check the end state and prove it with a real breakpoint
    description: The C(debuglab_) variables here apply to every role and playbook.
    examples: |
      - hosts: gpu_servers
        become: true
        roles:
          - role: debuglab.cuda.verify
            vars:
              debuglab_profile: server
              verify_gpu_count: 8
    options:
      debuglab_profile:
        type: str
        choices: [local, debug_host, server]
        description:
          - The set of roles that a host gets. V(local) installs the toolkit and the tools in one folder, without root.
            V(server) manages the driver, the toolkit and the GPU modes. V(debug_host) adds the tools and the debugging permissions.
          - The default is V(local) on the machine that runs Ansible, and V(debug_host) on any other host with an NVIDIA GPU.
            A host with no GPU has no default profile.
          - An empty value is refused.
      debuglab_hosts:
        type: raw
        description:
          - The host pattern of debuglab's playbooks, such as V(gpu_servers). The default is V(all).
          - Set it with C(vars) on C(import_playbook), or with C(-e). Ansible chooses the hosts before it reads the
            inventory's variables, so it is refused there.
      debuglab_state:
        type: str
        choices: [present, absent]
        default: present
        description: The default of every role's C(_state).
      debuglab_reboot:
        type: str
        choices: [never, if_idle, always]
        default: if_idle
        description:
          - When a repair may reboot the host. V(if_idle) means with no GPU job, nobody logged in, and no other work running.
          - A driver is replaced only if the reboot can follow. V(never) means that you will reboot the host yourself.
          - The machine that runs Ansible is never rebooted.
      debuglab_reboot_timeout:
        type: int
        default: 1200
        description: Seconds to wait for a rebooted host, or for one that an installer has cut off.
      debuglab_interrupt_jobs:
        type: bool
        default: false
        description: Change the driver or a GPU's mode even while a job runs on it.
      debuglab_batch:
        type: list
        elements: str
        default: ["1", "50%"]
        description:
          - The sizes of the batches in which hosts are changed, as in Ansible's C(serial). A failure ends the rollout.
          - Like the other settings of a whole run, it is read from the first host, so set it for C(all).
      debuglab_wait:
        type: int
        description:
          - Seconds to wait for a busy host to become idle before it is deferred.
          - By default 3600 with a scheduler, and 0 without.
      debuglab_rollback:
        type: bool
        default: true
        description:
          - Undo the whole change on a Linux host that worked before it and is not accepted after it.
          - The old packages are saved on the host first. If they can't be, the change is refused.
      debuglab_not_work:
        type: list
        elements: str
        default: []
        description:
          - Names of processes, containers and pods that never make a host busy. V(*) stands for any text.
          - The known GPU monitors and exporters need no entry.
      debuglab_scheduler:
        type: str
        choices: [none, slurm, kubernetes]
        default: none
        description: The scheduler in which the host is drained before its driver or GPUs change, and resumed once it works.
      debuglab_scheduler_host:
        type: str
        description:
          - The inventory host on which C(scontrol) or C(kubectl) runs.
          - By default the node itself for Slurm, and the machine that runs Ansible for Kubernetes.
      debuglab_scheduler_node:
        type: str
        description: This host's name in the scheduler. By default its name in the inventory or its host name.
      debuglab_scheduler_path:
        type: str
        description: The folder that has C(scontrol) and C(squeue), or C(kubectl), if it is not on the PATH.
      debuglab_evict_local_data:
        type: bool
        default: false
        description: On Kubernetes, also evict pods that have an C(emptyDir). The data in it is lost.
      debuglab_hooks:
        type: dict
        description: Task files on the controller, for any other scheduler. Each may run twice if a run is killed.
        options:
          before_change:
            type: str
            description: Runs before the host's first change, and before O(debuglab_wait) begins.
          after_change:
            type: str
            description: Runs afterwards, and only if the host works.
      debuglab_report_dir:
        type: str
        default: reports
        description: Where the reports go, on the controller, relative to the current folder.
      debuglab_keep_runs:
        type: int
        default: 30
        description: How many runs are kept in the report folder.
      debuglab_waivers:
        type: list
        elements: dict
        default: []
        description: Findings that are accepted for a time. They stay in the report, fail no run and start no repair.
        options:
          check:
            type: str
            required: true
            description: The check's id.
          reason:
            type: str
            required: true
            description: Why it is accepted.
          until:
            type: str
            required: true
            description: The last day on which it holds, as YYYY-MM-DD.
          gpu:
            type: str
            description: Only for this GPU, by index, UUID or bus id.
          found:
            type: str
            description: Only for these faults, separated by semicolons, such as V(x8 of x16).
      debuglab_lock:
        type: str
        description: A lock file on the controller, from C(debuglab lock). Only its versions and its bytes are installed.
      debuglab_bundle:
        type: str
        description: A bundle's folder on the controller, from C(debuglab bundle). It has its own lock, and needs no network.
      debuglab_snapshot_dir:
        type: str
        default: snapshot
        description: The new or empty folder into which C(debuglab.cuda.snapshot) writes its inventory.
      debuglab_snapshot_format:
        type: int
        choices: [1]
        description: The format of an inventory that a snapshot wrote.
      debuglab_cache_dir:
        type: str
        default: ~/.cache/debuglab
        description: Where the controller keeps what it downloads for the hosts.
      debuglab_proxy:
        type: str
        description: The URL of a proxy for downloads. Unset, the usual environment variables apply.
      debuglab_ca_file:
        type: str
        description: A PEM file on the controller with the certificate authorities to trust for downloads.
      debuglab_nvidia_mirror:
        type: str
        description: The URL of a mirror of NVIDIA's Linux repositories, the folder that holds C(ubuntu2404), C(rhel9) and the rest.
      debuglab_nvidia_key_fingerprint:
        type: str
        description: The fingerprint of the key that signs that mirror, if it is not NVIDIA's own. Quote it.
      debuglab_foreign_variables:
        type: list
        elements: str
        default: []
        description: Variables of other roles whose names look like debuglab's. They get no error or warning. V(*) stands for any text.
      debuglab_targets:
        type: list
        elements: str
        default: []
        description: The inventory hosts and groups that are debugged from this host. The playbook C(debuglab.cuda.pairs) checks each.
      debuglab_address:
        type: str
        description: The address by which clients reach this host. By default the one that Ansible uses.
      debuglab_transport:
        type: str
        choices: [ssh, tcp]
        default: ssh
        description:
          - How this Linux client's cuda-gdb talks to its targets. V(ssh) opens no port.
          - V(tcp) uses the target's first C(debug_firewall_ports), which has no authentication.
      debuglab_ssh_options:
        type: list
        elements: str
        default: []
        description: Further arguments for this client's ssh when it logs in to a target, such as V(-oUser=student).
      verify_proof:
        type: str
        choices: [auto, required, never]
        default: auto
        description:
          - V(auto) runs the proof where it can, and a proof that fails is a failure.
          - V(required) also fails a Linux host where it can't run, such as one with no GPU.
      verify_proof_max_age:
        type: int
        default: 90
        description: Days after which a proof that is still valid counts as drift, and provision makes a new one.
      verify_gpu_count:
        type: int
        description: How many GPUs the host has. Unset, it is compared with earlier runs and with its peers.
      verify_xid_hours:
        type: float
        default: 24
        description: How far back an Xid error in the kernel's log counts.
      verify_gpus:
        type: list
        elements: str
        description: The GPUs to prove, named as in C(gpu_mode_gpus). By default all.
      verify_user:
        type: str
        description:
          - The ordinary user that root runs the proof as. By default the one who called sudo, or C(nobody).
          - The audit starts CUDA in this user's login shell. For that the default is C(nobody).
          - With C(debug_access_group) it must be a member, and the default is C(nobody), in that group for the proof alone.
      verify_proof_timeout:
        type: float
        default: 60
        description: Seconds that the build and each proof may take.
      verify_command_timeout:
        type: float
        default: 20
        description: Seconds that each command of the survey, such as nvidia-smi, may take.
      verify_host_timeout:
        type: int
        default: 120
        description: Seconds after which a host that has not finished a survey counts as unreachable.
      debuglab_target_only:
        type: bool
        default: false
        description: The Windows host is debugged from another one. It gets the Monitor and Build Tools, and no IDE.
      debuglab_installer_download:
        type: str
        choices: [controller, host]
        default: controller
        description:
          - Who downloads a Windows installer that has a checksum. One without is always downloaded by the host.
          - V(controller) fetches it once for all hosts. V(host) spares a slow copy of gigabytes through WinRM.
      debuglab_installer_timeout:
        type: int
        default: 3600
        description: Seconds after which a Windows installer is ended.
      debuglab_share_user:
        type: str
        description: The account with which a Windows host reads installers from a share.
      debuglab_share_password:
        type: str
        no_log: true
        description: Its password. Keep it in Ansible Vault.
