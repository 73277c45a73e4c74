---
# This host takes no jobs from the queue. It is used to reproduce bugs in the debugger.
debuglab_profile: debug_host
debug_firewall_clients: [192.0.2.0/28, "2001:db8:0:7::/64"]
