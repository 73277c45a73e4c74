---
argument_specs:
  main:
    short_description: Open the debugger's ports only to the clients that you list
    description: >-
      On Linux, this role adds the nftables table C(inet debuglab), rules in ufw or firewalld, and
      C(debuglab-firewall.service). On Windows, the role adds inbound rules to Windows Firewall.
    examples: |
      - hosts: debug_targets
        become: true
        roles:
          - role: debuglab.cuda.debug_firewall
            vars:
              debug_firewall_clients: [192.0.2.0/24]
              debug_firewall_ports: [2345]
    options:
      debug_firewall_managed:
        type: bool
        description: >-
          With V(true), debuglab always manages this role. With V(false), debuglab never manages this role. If this
          variable is not set, debuglab manages the role when C(debuglab_profile) includes the role, or when the
          inventory sets another variable of the role.
      debug_firewall_state:
        type: str
        choices: [present, absent]
        description: >-
          V(present) applies the role. V(absent) undoes the changes that this role made, and no other changes. The
          default is the value of C(debuglab_state).
      debug_firewall_clients:
        type: list
        elements: str
        default: []
        description:
          - The clients that may connect to the debugger's ports. Each entry is an IPv4 or IPv6 address, a network, or a
            group or host of the inventory.
          - For an inventory host, debuglab uses its C(ansible_host), or else the addresses that its name resolves to on
            the controller.
      debug_firewall_ports:
        type: list
        elements: int
        description: >-
          The TCP ports that the debugger listens on. On Linux, the default is 2345, for cuda-gdbserver. On Windows,
          these ports are opened in addition to the Nsight Monitor's ports.
