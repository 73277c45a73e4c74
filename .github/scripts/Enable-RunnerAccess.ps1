#Requires -Version 5.1
# Run the bootstrap script twice, as the manual says, and fail if the second run changes anything.
# The file by which the controller recognises this host is left in RUNNER_TEMP.
param([Parameter(Mandatory)][ValidateSet('winrm', 'ssh')][string]$Connection)
$ErrorActionPreference = 'Stop'

$bootstrap = "$PSScriptRoot\..\..\playbooks\files\Enable-DebuglabAccess.ps1"
$certificate = "$env:RUNNER_TEMP\runner.pem"
$options = if ($Connection -eq 'ssh') { '-PublicKey', (Get-Content -LiteralPath "$env:RUNNER_TEMP\controller.pub") }
else { '-DnsName', 'localhost', '-Export', $certificate }

function Invoke-Bootstrap {
    powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File $bootstrap -Controller 127.0.0.1 @options | Out-Host
    if ($LASTEXITCODE) { throw "Enable-DebuglabAccess.ps1 exited with code $LASTEXITCODE." }
}

function Get-Access {
    (Get-NetFirewallRule -Name debuglab-*, OpenSSH-*).Name
    if ($Connection -eq 'ssh') { Get-Content -LiteralPath "$env:ProgramData\ssh\administrators_authorized_keys" }
    else {
        Get-Content -LiteralPath $certificate
        (Get-ChildItem -Path Cert:\LocalMachine\My).Thumbprint
        Get-WSManInstance -ResourceURI winrm/config/Listener -Enumerate | ForEach-Object { "$($_.Transport) $($_.CertificateThumbprint)" }
    }
}

Invoke-Bootstrap
$first = @(Get-Access | Where-Object { $_ })
Invoke-Bootstrap
if ($changes = Compare-Object $first @(Get-Access | Where-Object { $_ })) { throw "The second run changed: $($changes | Out-String)" }

if ($Connection -eq 'ssh') {
    $hostKey = Get-Content -LiteralPath "$env:ProgramData\ssh\ssh_host_ed25519_key.pub"
    Set-Content -LiteralPath "$env:RUNNER_TEMP\known_hosts" -Value "localhost $hostKey`n" -Encoding Ascii -NoNewline
}
