---
# First run playbooks/files/Enable-DebuglabAccess.ps1 on each PC, to set up WinRM.
# Keep vault_windows_password in a file made with `ansible-vault create`.
ansible_connection: winrm
ansible_winrm_transport: ntlm
ansible_winrm_server_cert_validation: validate
ansible_winrm_ca_trust_path: "{{ inventory_dir }}/../certificates/{{ inventory_hostname }}.pem"
ansible_user: ansible
ansible_password: "{{ vault_windows_password }}"

debuglab_profile: debug_host
# CUDA 12.9 includes the last Nsight VSE that has the Nsight Monitor. Debugging from another PC needs the Monitor.
cuda_toolkit_version: "12.9"
visual_studio_version: 2022
nsight_monitor_users: [student]
