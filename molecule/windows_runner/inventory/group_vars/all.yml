---
# A hosted runner has no GPU, and a reboot would end its job.
debuglab_profile: debug_host
debuglab_reboot: never
debuglab_waivers:
  - {check: gpu.present, reason: A hosted runner has no GPU., until: "2999-12-31"}
debuglab_report_dir: "{{ lookup('env', 'HOME') }}/results/reports"

# An account that is logged off, and a local group.
nsight_monitor_users: [dev, students]
debug_firewall_clients: [192.0.2.10, 198.51.100.0/24]

ansible_host: localhost
ansible_user: ansible
