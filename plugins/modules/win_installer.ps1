#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils.Windows

$spec = @{
    options = @{
        name = @{ type = 'str'; required = $true }
        program = @{ type = 'str'; required = $true }
        arguments = @{ type = 'str'; default = '' }
        package = @{ type = 'str' }
        sha256 = @{ type = 'str' }
        signer = @{ type = 'str' }
        delete_package = @{ type = 'str'; choices = 'never', 'if_refused', 'afterwards'; default = 'never' }
        creates = @{ type = 'list'; elements = 'str'; default = @() }
        removes = @{ type = 'str' }
        owner = @{ type = 'str' }
        timeout = @{ type = 'int'; default = 3600 }
        reboot_codes = @{ type = 'list'; elements = 'int'; default = @(3010) }
        reboot_for = @{ type = 'str' }
        meanings = @{ type = 'dict'; default = @{} }
        logs = @{ type = 'str' }
    }
    required_together = @(, @('package', 'signer'))
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$options = $module.Params
$started = [datetime]::UtcNow
$module.Result.reboot_required = $false

function Get-MissingFile { $options.creates | Where-Object { -not (Test-Path -Path $_) } }

function Get-Refusal {
    # Test-Path writes an error for a share that refuses access.
    if (-not (Test-Path -LiteralPath $options.package -PathType Leaf -ErrorAction SilentlyContinue)) {
        $module.FailJson("$($options.name): $($options.package) does not exist, or Ansible's account may not read it. " +
            'For a network share, set debuglab_share_user and debuglab_share_password, ' +
            'or use CredSSP or Kerberos delegation.')
    }
    if ($options.sha256) {
        $found = (Get-FileHash -LiteralPath $options.package -Algorithm SHA256).Hash.ToLowerInvariant()
        if ($found -ne $options.sha256) { "its SHA-256 is $found, not $($options.sha256)" }
        return
    }
    $signature = Get-AuthenticodeSignature -LiteralPath $options.package
    if ("$($signature.Status)" -ne 'Valid') { return "no checksum was given, and its signature is $($signature.Status)" }
    $signer = $signature.SignerCertificate.GetNameInfo('SimpleName', $false)
    if ($signer -ne $options.signer) { "it is signed by $signer, not by $($options.signer)" }
}

function Stop-WithLog([string]$Why) {
    $message = "$($options.name): $Why"
    $logs = @(if ($options.logs) {
        Get-ChildItem -Path ([Environment]::ExpandEnvironmentVariables($options.logs)) -File -ErrorAction SilentlyContinue |
            Where-Object { $_.Length -and $_.LastWriteTimeUtc -ge $started.AddSeconds(-2) } |
            Sort-Object LastWriteTimeUtc | Select-Object -Last 8
    })
    $module.Result.logs = @{}
    foreach ($log in $logs) { $module.Result.logs[$log.FullName] = (Get-Content -LiteralPath $log.FullName -Tail 3000) -join "`n" }
    $log = $logs | Select-Object -Last 1
    if ($log) { $message += "`nThe end of $($log.FullName)`n" + ((Get-Content -LiteralPath $log.FullName -Tail 30) -join "`n") }
    $module.FailJson($message)
}

function Test-Registered { $options.removes -and @(Get-UninstallKey) -contains $options.removes }

# Record the programs that the installer added to Windows' list, so that the owning role can uninstall them later.
function Update-Ownership([string[]]$Before) {
    $now = @(Get-UninstallKey)
    foreach ($key in $now | Where-Object { $options.owner -and $Before -notcontains $_ }) { Write-Record $key $options.owner -Installed }
    foreach ($key in (Read-Record).installed.Keys | Where-Object { $now -notcontains $_ }) { Write-Record $key '' -Installed }
}

# Wait for the installer lock. An installer keeps running after a lost connection, so the next run may find it active.
function Wait-Turn {
    $folder = (New-Item -ItemType Directory -Force -Path "$env:ProgramFiles\debuglab\logs").FullName
    while ($true) {
        try { return [IO.File]::Open((Join-Path $folder 'installer.lock'), 'OpenOrCreate', 'ReadWrite', 'None') }
        catch [IO.IOException] {
            if ([datetime]::UtcNow -gt $started.AddSeconds($options.timeout)) {
                $module.FailJson("$($options.name): an installer from another run is still running. Run again when it has finished.")
            }
            Start-Sleep -Seconds 1
        }
    }
}

$turn = if (-not $module.CheckMode) { Wait-Turn }
try {
    if (($options.creates -and -not (Get-MissingFile)) -or ($options.removes -and -not (Test-Registered))) { $module.ExitJson() }
    if ($module.CheckMode) {
        $module.Result.changed = $true
        $module.ExitJson()
    }
    $refusal = if ($options.package) { Get-Refusal }
    if ($refusal) {
        if ($options.delete_package -ne 'never') { Remove-Item -LiteralPath $options.package -Force }
        $module.FailJson("$($options.name): $($options.package) was not run: $refusal.")
    }
    $before = Get-UninstallKey
    $run = Invoke-Program $options.program $options.arguments $options.timeout
    Update-Ownership $before
    $module.Result.changed = $true
    # Do not name this key `rc`, because Ansible treats a non-zero `rc` as a failure.
    $module.Result.exit_code = $run.rc
    if ($null -eq $run.rc) {
        Stop-WithLog "the installer was stopped after $($options.timeout) s. Run again, or raise debuglab_installer_timeout."
    }
    $module.Result.reboot_required = $options.reboot_codes -contains $run.rc
    if ($run.rc -ne 0 -and -not $module.Result.reboot_required) {
        Stop-WithLog ('the installer ended with {0} (0x{0:X8}). {1} {2}' -f $run.rc, $options.meanings["$($run.rc)"], $run.output).Trim()
    }
    # Check the files even if the exit code asks for a reboot. NVIDIA documents that meaning of code 1 only for the
    # driver.
    if (Get-MissingFile) { Stop-WithLog "the installer ended with $($run.rc), but did not create $((Get-MissingFile) -join ', ')." }
    if ($module.Result.reboot_required -and $options.reboot_for) { Request-Reboot $options.reboot_for 'the installer asks for a reboot' }
    if (-not $module.Result.reboot_required -and (Test-Registered)) {
        Stop-WithLog 'the uninstaller reported success, but Windows still lists the program.'
    }
    if ($options.delete_package -eq 'afterwards') { Remove-Item -LiteralPath $options.package -Force -ErrorAction SilentlyContinue }
}
finally { if ($turn) { $turn.Dispose() } }
$module.ExitJson()
