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
    # A console program writes in the system's OEM code page. The user's culture may have another one, or none.
    $nls = 'SYSTEM\CurrentControlSet\Control\Nls\CodePage'
    $codePage = if ($LocalCodePage) { (Read-RegistryValue ([Microsoft.Win32.Registry]::LocalMachine) $nls OEMCP).OEMCP.data } else { 65001 }
    $encoding = [Text.Encoding]::GetEncoding([int]$codePage)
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

function Read-Base64 {
    # Return a file's content in base64, or $null if there is no such file. Any other error is thrown, because a file
    # that can't be read must not be recorded as missing. Another program may have the file open for writing.
    param([string]$Path, [int]$MaxSize = 256KB)
    try { $file = Get-Item -LiteralPath $Path -Force -ErrorAction Stop }
    catch [Management.Automation.ItemNotFoundException] { return $null }
    if ($file.Length -gt $MaxSize) { throw "$Path is larger than $($MaxSize / 1KB) KB" }
    $stream = [IO.File]::Open($file.FullName, 'Open', 'Read', 'ReadWrite, Delete')
    try { [Convert]::ToBase64String([IO.BinaryReader]::new($stream).ReadBytes($MaxSize)) }
    finally { $stream.Dispose() }
}

function Assert-NoLink {
    # Call this before writing to a folder that an ordinary user controls. A link there could send an administrator's
    # write to any file on the host.
    param([string]$Folder, [string]$RelativePath)
    foreach ($name in $RelativePath.Split('\/'.ToCharArray())) {
        $Folder += "\$name"
        $item = Get-Item -LiteralPath $Folder -Force -ErrorAction SilentlyContinue
        if ($item -and $item.Attributes -band [IO.FileAttributes]::ReparsePoint) { throw "$Folder is a link. Remove the link, and run again." }
    }
}

function Get-MonitorProcess {
    foreach ($process in Get-CimInstance -ClassName Win32_Process -Filter "Name = 'Nsight.Monitor.exe'" -OperationTimeoutSec 30) {
        # The process may have exited by now.
        $owner = Invoke-CimMethod -InputObject $process -MethodName GetOwnerSid -ErrorAction SilentlyContinue
        @{ pid = $process.ProcessId; session = $process.SessionId; path = $process.ExecutablePath; sid = $owner.Sid }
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

Export-ModuleMember -Function Invoke-Program, Read-RegistryValue, Get-SubKeyName, Read-Base64, Assert-NoLink,
Get-MonitorProcess, Get-UninstallKey, Read-Record, Write-Record, Request-Reboot
