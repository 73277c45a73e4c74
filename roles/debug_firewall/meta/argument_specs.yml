---
argument_specs:
  main:
    short_description: Open the debugger's ports to named clients alone
    description: >-
      On Linux it adds the nftables table C(inet debuglab), rules in ufw or firewalld, and
      C(debuglab-firewall.service). On Windows it adds inbound rules to Windows Firewall.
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
          V(true) always manages this role, and V(false) never does. If it is not set, the role is managed when
          C(debuglab_profile) includes it, or when the inventory sets another of its variables.
      debug_firewall_state:
        type: str
        choices: [present, absent]
        description: V(absent) undoes the changes that this role made, and no others. The default is C(debuglab_state).
      debug_firewall_clients:
        type: list
        elements: str
        default: []
        description:
          - Who may reach the debugger's ports, each an IPv4 or IPv6 address, a network, or an inventory group or host.
          - An inventory host stands for its C(ansible_host), or for what its name resolves to on the controller.
      debug_firewall_ports:
        type: list
        elements: int
        description: The TCP ports of the debugger. On Linux, by default 2345, for cuda-gdbserver. On Windows, more than the Monitor's.
