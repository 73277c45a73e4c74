---
# cuda-gdbserver does not ask for a password, so allow only the workstations to connect to it.
debug_firewall_clients: [linux_workstations]
debug_firewall_ports: [2345, 2346]
