# Functions that debuglab's Windows modules share. They run on Windows PowerShell 5.1, and never parse text that
# depends on the display language.

$RecordKey = 'SOFTWARE\debuglab'
$PendingKey = "$RecordKey\Pending"
$OwnedKey = "$RecordKey\Installed"

function Invoke-Program {
    # Run a program, and return its path, rc and output. If the program exceeds the timeout, rc is $null and the
    # program is killed with its children. This function does not wait for a killed program, because a program that
    # hangs in the driver never exits.
    param([string]$Path, [string]$Arguments, [double]$Timeout, [string]$Folder, [hashtable]$Environment = @{}, [switch]$LocalCodePage)
    $info = New-Object Diagnostics.ProcessStartInfo $Path, $Arguments
    $info.UseShellExecute = $false
    $info.CreateNoWindow = $true
    $info.WorkingDirectory = $Folder
    $info.RedirectStandardInput = $info.RedirectStandardOutput = $info.RedirectStandardError = $true
    foreach ($name in $Environment.Keys) { $info.EnvironmentVariables[$name] = $Environment[$name] }
    try { $process = [Diagnostics.Process]::Start($info) }
    catch { return @{ path = $Path; rc = -1; output = $_.Exception.GetBaseException().Message } }
    $process.StandardInput.Close()
    $streams = foreach ($pipe in $process.StandardOutput, $process.StandardError) {
        $bytes = New-Object IO.MemoryStream
        @{ bytes = $bytes; copying = $pipe.BaseStream.CopyToAsync($bytes) }
    }
    $rc = $null
    if ($process.WaitForExit([int]($Timeout * 1000))) { $rc = $process.ExitCode }
    elseif ($Path -notlike '*\taskkill.exe') {
        $null = Invoke-Program "$env:SystemRoot\System32\taskkill.exe" "/F /T /PID $($process.Id)" 5
    }
    $encoding = [Text.Encoding]::GetEncoding($(if ($LocalCodePage) { (Get-Culture).TextInfo.OEMCodePage } else { 65001 }))
    # A child process that keeps running, such as mspdbsrv.exe, keeps the pipes open. So wait at most 2 s for each
    # pipe, and keep the output read so far.
    $output = foreach ($stream in $streams) {
        $null = $stream.copying.Wait(2000)
        $encoding.GetString($stream.bytes.ToArray()).TrimStart([char]0xFEFF)
    }
    @{ path = $Path; rc = $rc; output = $output -join '' }
}

function Read-RegistryValue {
    # Return the values of one registry key as name = @{ kind; data }. Without $Name, return all of its values.
    param($Hive, [string]$Path, [string[]]$Name)
    $values = @{}
    $key = $Hive.OpenSubKey($Path)
    if ($key) {
        try {
            foreach ($found in $key.GetValueNames() | Where-Object { $null -eq $Name -or $Name -contains $_ }) {
                $data = $key.GetValue($found, $null, 'DoNotExpandEnvironmentNames')
                if ($data -is [byte[]]) { $data = [int[]]$data }
                $values[$found] = @{ kind = "$($key.GetValueKind($found))"; data = $data }
            }
        }
        finally { $key.Dispose() }
    }
    $values
}

function Get-SubKeyName {
    param($Hive, [string]$Path)
    $key = $Hive.OpenSubKey($Path)
    if ($key) { try { $key.GetSubKeyNames() } finally { $key.Dispose() } }
}

function Get-UserProfile {
    # Return SID = @{ path; loaded } for each account that has a Windows user profile.
    $list = 'SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList'
    $machine = [Microsoft.Win32.Registry]::LocalMachine
    $loaded = [Microsoft.Win32.Registry]::Users.GetSubKeyNames()
    $profiles = @{}
    foreach ($sid in Get-SubKeyName $machine $list) {
        $path = (Read-RegistryValue $machine "$list\$sid" ProfileImagePath).ProfileImagePath.data
        if ($path) { $profiles[$sid] = @{ path = [Environment]::ExpandEnvironmentVariables($path); loaded = $loaded -contains $sid } }
    }
    $profiles
}

function Use-UserHive {
    # Call $Read with the name of the user's key under HKEY_USERS. If the user is logged off, mount a copy of the
    # user's hive. Mounting the real hive would write to it, and would block the user's logon.
    param([string]$Sid, [hashtable]$UserProfile, $Module, [scriptblock]$Read)
    if ($UserProfile.loaded) { return & $Read $Sid }
    $mount = "debuglab-$([guid]::NewGuid())"
    $copy = Join-Path $Module.Tmpdir $mount
    Copy-Item -LiteralPath "$($UserProfile.path)\NTUSER.DAT" -Destination $copy -Force
    $run = Invoke-Program "$env:SystemRoot\System32\reg.exe" "load HKU\$mount `"$copy`"" 30 -LocalCodePage
    if ($run.rc -ne 0) { throw "the registry of $Sid can't be read: $($run.output)" }
    try { & $Read $mount }
    finally { $null = Invoke-Program "$env:SystemRoot\System32\reg.exe" "unload HKU\$mount" 30 }
}

function Get-MonitorProcess {
    foreach ($process in Get-CimInstance -ClassName Win32_Process -Filter "Name = 'Nsight.Monitor.exe'" -OperationTimeoutSec 30) {
        @{ pid = $process.ProcessId; session = $process.SessionId; path = $process.ExecutablePath }
    }
}

function Get-UninstallKey {
    foreach ($view in 'SOFTWARE', 'SOFTWARE\WOW6432Node') {
        $list = "$view\Microsoft\Windows\CurrentVersion\Uninstall"
        foreach ($name in Get-SubKeyName ([Microsoft.Win32.Registry]::LocalMachine) $list) { "$list\$name" }
    }
}

function Read-Record {
    $machine = [Microsoft.Win32.Registry]::LocalMachine
    @{
        kept = Read-RegistryValue $machine $RecordKey
        pending = Read-RegistryValue $machine $PendingKey
        installed = Read-RegistryValue $machine $OwnedKey
    }
}

function Write-Record {
    # Store a record under HKLM, where only administrators can write. An empty $Text deletes the record.
    param([string]$Name, [string]$Text, [switch]$Installed)
    $key = [Microsoft.Win32.Registry]::LocalMachine.CreateSubKey($(if ($Installed) { $OwnedKey } else { $RecordKey }))
    try { if ($Text) { $key.SetValue($Name, $Text) } else { $key.DeleteValue($Name, $false) } }
    finally { $key.Dispose() }
}

function Request-Reboot {
    # Record the need for a reboot in a volatile registry key, which Windows deletes at the next boot. Create the
    # parent key first, or the parent would be volatile too.
    param([string]$Name, [string]$Reason)
    [Microsoft.Win32.Registry]::LocalMachine.CreateSubKey($RecordKey).Dispose()
    $key = [Microsoft.Win32.Registry]::LocalMachine.CreateSubKey($PendingKey, $true, [Microsoft.Win32.RegistryOptions]::Volatile)
    try { $key.SetValue($Name, $Reason) } finally { $key.Dispose() }
}

Export-ModuleMember -Function Invoke-Program, Read-RegistryValue, Get-SubKeyName, Get-UserProfile, Use-UserHive,
Get-MonitorProcess, Get-UninstallKey, Read-Record, Write-Record, Request-Reboot
