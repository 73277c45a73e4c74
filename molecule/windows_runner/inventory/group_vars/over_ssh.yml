---
# .github/scripts/Enable-RunnerAccess.ps1 writes the host key. The account's key is the controller's default key.
ansible_connection: ssh
ansible_shell_type: powershell
ansible_ssh_common_args: -o StrictHostKeyChecking=yes -o UserKnownHostsFile={{ lookup('env', 'RUNNER_TEMP') }}/known_hosts
