#Requires -Version 5.1
<#
.SYNOPSIS
Lets one Ansible controller manage this PC, over WinRM with HTTPS or over SSH.

.DESCRIPTION
Run this script once, in an elevated Windows PowerShell. A second run changes only the settings that differ.
The script does not enable Basic authentication or unencrypted traffic.

.PARAMETER Controller
The addresses or networks that may connect, separated by commas.

.PARAMETER PublicKey
An SSH public key. The script then sets up SSH for administrators with this key, instead of WinRM.

.PARAMETER Thumbprint
The thumbprint of a WinRM certificate in Cert:\LocalMachine\My. By default, the script creates a self-signed one.

.PARAMETER DnsName
The host name that the controller uses for this PC. The script puts this name into the self-signed certificate.

.PARAMETER Export
The file to write the certificate to. Copy it to the controller, and set ansible_winrm_ca_trust_path to the copy.

.EXAMPLE
.\Enable-DebuglabAccess.ps1 -Controller 192.0.2.10 -DnsName pc1.lab.example.org
#>
[CmdletBinding(DefaultParameterSetName = 'WinRM')]
param(
    [Parameter(Mandatory)][string[]]$Controller,
    [Parameter(Mandatory, ParameterSetName = 'SSH')][ValidatePattern('^(ssh|ecdsa|sk)-\S+ \S+.*$')][string]$PublicKey,
    [Parameter(ParameterSetName = 'WinRM')][ValidatePattern('^[0-9a-f]{40}$')][string]$Thumbprint,
    [Parameter(ParameterSetName = 'WinRM')][string]$DnsName = $env:COMPUTERNAME,
    [Parameter(ParameterSetName = 'WinRM')][string]$Export = "$env:COMPUTERNAME.pem"
)
$ErrorActionPreference = 'Stop'

# With `powershell -File`, a list of addresses arrives as one string.
$Controller = @($Controller -split ',' | ForEach-Object { $_.Trim() })
foreach ($entry in $Controller) {
    $address = ($entry -split '[/-]')[0]
    if ($address -notmatch ':|^\d+(\.\d+){3}$' -or -not ($address -as [ipaddress])) { throw "-Controller: $entry is not an IP address or network." }
}

function Open-Port([string]$Name, [int]$Port) {
    if (Get-NetFirewallRule -Name $Name -ErrorAction SilentlyContinue) {
        Set-NetFirewallRule -Name $Name -RemoteAddress $Controller -Profile Any -Enabled True
    }
    else {
        $null = New-NetFirewallRule -Name $Name -DisplayName $Name -Protocol TCP -LocalPort $Port -RemoteAddress $Controller
    }
}

function Enable-Ssh {
    if (-not (Get-Service -Name sshd -ErrorAction SilentlyContinue)) {
        $null = Add-WindowsCapability -Online -Name 'OpenSSH.Server~~~~0.0.1.0'
    }
    # Installing OpenSSH opens port 22 to all addresses, so restrict the firewall rule before sshd starts.
    Open-Port OpenSSH-Server-In-TCP 22
    Set-Service -Name sshd -StartupType Automatic -Status Running
    $shell = "$env:SystemRoot\System32\WindowsPowerShell\v1.0\powershell.exe"
    Set-ItemProperty -Path HKLM:\SOFTWARE\OpenSSH -Name DefaultShell -Value $shell
    $keys = "$env:ProgramData\ssh\administrators_authorized_keys"
    $known = @(Get-Content -LiteralPath $keys -ErrorAction SilentlyContinue)
    if ($known -cnotcontains $PublicKey) { Set-Content -LiteralPath $keys -Value ($known + $PublicKey) -Encoding Ascii }
    # Grant access to Administrators and SYSTEM by SID, because their names depend on the display language.
    $null = icacls.exe $keys /inheritance:r /grant '*S-1-5-32-544:F' /grant '*S-1-5-18:F'
    if ($LASTEXITCODE) { throw "icacls.exe could not protect $keys" }
    'SSH is ready. Check this host key at the first connection:'
    Get-Content -LiteralPath "$env:ProgramData\ssh\ssh_host_ed25519_key.pub"
}

function Enable-WinRM {
    $certificate = if ($Thumbprint) { Get-Item -Path "Cert:\LocalMachine\My\$Thumbprint" }
    else {
        Get-ChildItem -Path Cert:\LocalMachine\My |
            Where-Object { $_.FriendlyName -eq "debuglab $DnsName" -and $_.NotAfter -gt (Get-Date).AddDays(30) } |
            Select-Object -First 1
    }
    if (-not $certificate) {
        $request = @{ DnsName = $DnsName; FriendlyName = "debuglab $DnsName"; NotAfter = (Get-Date).AddYears(5) }
        $certificate = New-SelfSignedCertificate -CertStoreLocation Cert:\LocalMachine\My @request
    }
    # Without this registry value, a local administrator who connects over the network has no administrator rights.
    # WinRM treats the calls below as network connections, so set the value first.
    $policies = 'HKLM:\SOFTWARE\Microsoft\Windows\CurrentVersion\Policies\System'
    Set-ItemProperty -Path $policies -Name LocalAccountTokenFilterPolicy -Value 1
    Set-Service -Name WinRM -StartupType Automatic -Status Running
    $listener = @{ ResourceURI = 'winrm/config/Listener'; SelectorSet = @{ Address = '*'; Transport = 'HTTPS' } }
    $settings = @{ CertificateThumbprint = $certificate.Thumbprint }
    $exists = Get-WSManInstance -ResourceURI $listener.ResourceURI -Enumerate | Where-Object Transport -EQ HTTPS
    $null = if ($exists) { Set-WSManInstance @listener -ValueSet $settings } else { New-WSManInstance @listener -ValueSet $settings }
    Open-Port debuglab-WinRM-HTTPS 5986
    $body = [Convert]::ToBase64String($certificate.RawData) -replace '.{64}(?!$)', "`$0`n"
    Set-Content -LiteralPath $Export -Value '-----BEGIN CERTIFICATE-----', $body, '-----END CERTIFICATE-----' -Encoding Ascii
    "WinRM is ready on port 5986. Copy $Export to the controller."
}

if ($PublicKey) { Enable-Ssh } else { Enable-WinRM }
