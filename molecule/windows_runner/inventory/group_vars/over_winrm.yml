---
# .github/scripts/Enable-RunnerAccess.ps1 writes both files.
ansible_connection: winrm
ansible_winrm_transport: ntlm
ansible_winrm_server_cert_validation: validate
ansible_winrm_ca_trust_path: "{{ lookup('env', 'RUNNER_TEMP') }}/runner.pem"
ansible_password: "{{ lookup('file', lookup('env', 'RUNNER_TEMP') ~ '/password') }}"
