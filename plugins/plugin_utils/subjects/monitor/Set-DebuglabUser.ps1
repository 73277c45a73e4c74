# Managed by debuglab. A scheduled task runs this script as each member of a group in nsight_monitor_users, at log-on.
# The script applies logon.json from its own folder, and first saves each original value in the member's profile.
param(
    # The SIDs of the member's groups, separated by commas. Without any, the script restores the original values.
    [string]$Groups,
    # The other parameters restore the values of a member who is logged off.
    $Hive = [Microsoft.Win32.Registry]::CurrentUser,
    [string]$Folder = $env:USERPROFILE,
    [object[]]$Originals
)
$ErrorActionPreference = 'Stop'

function Get-FullPath([string]$Path) { $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath("$Folder\$Path") }

function Get-Place($Setting) { "$($Setting.kind -eq 'File')|$($Setting.path)|$($Setting.name)" }

function Read-Setting($Setting) {
    $found = @{ path = $Setting.path; name = $Setting.name; kind = $Setting.kind; data = $null }
    if ($Setting.kind -eq 'File') {
        if (Test-Path -LiteralPath (Get-FullPath $Setting.path)) { $found.data = [Convert]::ToBase64String([IO.File]::ReadAllBytes((Get-FullPath $Setting.path))) }
    }
    elseif ($key = $Hive.OpenSubKey($Setting.path)) {
        if ($key.GetValueNames() -contains $Setting.name) {
            $found.kind = "$($key.GetValueKind($Setting.name))"
            $found.data = $key.GetValue($Setting.name, $null, 'DoNotExpandEnvironmentNames')
            if ($found.kind -eq 'Binary') { $found.data = [int[]]$found.data }
        }
        $key.Dispose()
    }
    $found
}

function Test-Setting($Setting) {
    $found = Read-Setting $Setting
    if ($null -eq $found.data -or $null -eq $Setting.data) { return $null -eq $found.data -and $null -eq $Setting.data }
    $found.kind -eq $Setting.kind -and ($found.data -join "`n") -ceq ($Setting.data -join "`n")
}

function Write-File([string]$Path, $Bytes) {
    $file = Get-FullPath $Path
    if ($null -eq $Bytes) {
        if ([IO.File]::Exists($file)) { [IO.File]::Delete($file) }
        return
    }
    $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($file))
    $draft = "$file.$([guid]::NewGuid()).tmp"
    [IO.File]::WriteAllBytes($draft, $Bytes)
    Move-Item -LiteralPath $draft -Destination $file -Force
}

function Write-Setting($Setting) {
    if ($Setting.kind -eq 'File') {
        if ($null -eq $Setting.data) { Write-File $Setting.path $null } else { Write-File $Setting.path ([Convert]::FromBase64String($Setting.data)) }
        return
    }
    $types = @{ String = [string]; ExpandString = [string]; MultiString = [string[]]; Binary = [byte[]]; DWord = [int]; QWord = [long] }
    $key = $Hive.CreateSubKey($Setting.path)
    try {
        if ($null -eq $Setting.data) { $key.DeleteValue($Setting.name, $false) }
        else { $key.SetValue($Setting.name, ($Setting.data -as $types[$Setting.kind]), [Microsoft.Win32.RegistryValueKind]$Setting.kind) }
    }
    finally { $key.Dispose() }
}

function Write-Record([string[]]$Sids, [object[]]$Found) {
    $text = ConvertTo-Json -InputObject @{ format = 1; groups = $Sids; found = $Found } -Depth 5 -Compress
    if ($Found) { Write-File $recordFile ([Text.Encoding]::UTF8.GetBytes($text)) } else { Write-File $recordFile $null }
}

function Read-Json([string]$Path) {
    $content = ConvertFrom-Json -InputObject (Get-Content -LiteralPath $Path -Raw -Encoding UTF8)
    if ($content.format -ne 1) { throw "$Path is damaged, or is from a newer debuglab." }
    $content
}

function Sync-Setting([string[]]$Sids, [object[]]$Wanted) {
    $record = @{ groups = @(); found = @() }
    if (Test-Path -LiteralPath (Get-FullPath $recordFile)) { $record = Read-Json (Get-FullPath $recordFile) }
    $Sids = @($record.groups) + $Sids | Sort-Object -Unique
    $recorded = @($record.found | ForEach-Object { Get-Place $_ })
    $changes = @($Wanted | Where-Object { -not (Test-Setting $_) })
    $found = @($record.found) + @($changes | Where-Object { $recorded -notcontains (Get-Place $_) } | ForEach-Object { Read-Setting $_ })
    $places = @($Wanted | ForEach-Object { Get-Place $_ })
    $changes += @($found | Where-Object { $places -notcontains (Get-Place $_) })
    # Write the record before the changes and shorten it after them, so that an interruption loses no original value.
    Write-Record $Sids $found
    foreach ($setting in $changes) { Write-Setting $setting }
    Write-Record $Sids @($found | Where-Object { $places -contains (Get-Place $_) })
    # Explorer is running already. Setting any variable, even to nothing, makes it read the user's variables again.
    if ($changes.path -contains 'Environment') { [Environment]::SetEnvironmentVariable('DEBUGLAB_REFRESH', [NullString]::Value, 'User') }
}

$recordFile = 'AppData\Roaming\debuglab\nsight_monitor.json'
if ($PSBoundParameters.ContainsKey('Originals')) {
    foreach ($setting in $Originals) { Write-Setting $setting }
    Write-File $recordFile $null
    return
}

# A member of two groups runs this script twice at the same time.
$mutex = New-Object System.Threading.Mutex $false, 'Local\debuglab-logon'
try { $null = $mutex.WaitOne() } catch [System.Threading.AbandonedMutexException] { $null = $_ }
try {
    $wanted = if ($Groups) { Read-Json (Join-Path $PSScriptRoot logon.json) } else { @{ settings = @() } }
    Sync-Setting @($Groups -split ',' | Where-Object { $_ }) @($wanted.settings)
    $session = (Get-Process -Id $PID).SessionId
    $isRunning = Get-Process | Where-Object { $_.Name -eq 'Nsight.Monitor' -and $_.SessionId -eq $session }
    # If the inventory also names this member, another task starts the Monitor at the same moment.
    $hasOwnTask = $wanted.users_with_own_task -contains [Security.Principal.WindowsIdentity]::GetCurrent().User.Value
    if ($wanted.monitor -and -not $isRunning -and -not $hasOwnTask) { $null = [Diagnostics.Process]::Start($wanted.monitor) }
}
catch {
    # The script has no window, so a file is the only place for its error.
    Set-Content -LiteralPath (Join-Path $env:TEMP debuglab-logon.log) -Value "$_" -Encoding UTF8
    exit 1
}
finally { $mutex.ReleaseMutex() }
