#Requires -Version 5.1
# Give a hosted runner the accounts and the firewall that molecule/windows_runner/inventory expects.
$ErrorActionPreference = 'Stop'

function New-Account([string]$Name) {
    $bytes = New-Object byte[] 24
    [Security.Cryptography.RandomNumberGenerator]::Create().GetBytes($bytes)
    # The prefix meets Windows' rule for complex passwords, whatever the random part is.
    $password = 'Aa1' + [Convert]::ToBase64String($bytes)
    Write-Host "::add-mask::$password"
    $null = New-LocalUser -Name $Name -Password (ConvertTo-SecureString $password -AsPlainText -Force)
    $password
}

# A file, unlike GITHUB_ENV, keeps the password out of the later steps' environment.
Set-Content -LiteralPath "$env:RUNNER_TEMP\password" -Value (New-Account ansible) -Encoding Ascii -NoNewline
Add-LocalGroupMember -Group Administrators -Member ansible

$null = New-Account dev
$null = New-Account student
$null = New-LocalGroup -Name students
Add-LocalGroupMember -Group students -Member student

# debuglab reports a firewall that is off, and never turns it on.
Set-NetFirewallProfile -All -Enabled True
