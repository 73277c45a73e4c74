# Functions for the accounts, sessions and profiles of a Windows host. They need Windows.psm1, and the functions that
# look up an account also need Native.cs and Ansible.ModuleUtils.SID.

# Ansible.ModuleUtils.SID reports its errors through this function, which modules that use Ansible.Basic do not have.
function Fail-Json {
    [Diagnostics.CodeAnalysis.SuppressMessageAttribute('PSUseApprovedVerbs', '', Justification = 'Ansible chose the name')]
    param($Obj, [string]$Message)
    throw $Message
}

function Resolve-Account {
    # Windows gives the same error for a wrong name as for a domain controller that does not answer. So a result
    # without `sid` does not show that the account is gone.
    param([string]$Name)
    try {
        $sid = Convert-ToSID -account_name $Name
        $isGroup = [ansible_collections.debuglab.cuda.plugins.module_utils.Native.Win32]::IsGroup($sid)
        @{ name = $Name; sid = $sid; account = Convert-FromSID -sid $sid; is_group = $isGroup }
    }
    catch { @{ name = $Name; reason = $_.Exception.GetBaseException().Message } }
}

function Get-ProcessGroup {
    # Return the SIDs of the groups in a process's access token. This includes nested groups, and needs no domain
    # controller.
    param([int]$ProcessId)
    $token = [ansible_collections.debuglab.cuda.plugins.module_utils.Native.Win32]::OpenToken($ProcessId)
    try { [Security.Principal.WindowsIdentity]::new($token).Groups.Value }
    finally { $null = [ansible_collections.debuglab.cuda.plugins.module_utils.Native.Win32]::CloseHandle($token) }
}

function Get-Session {
    $console = (Get-CimInstance -ClassName Win32_ComputerSystem -OperationTimeoutSec 30).UserName
    $shells = Get-CimInstance -ClassName Win32_Process -Filter "Name = 'explorer.exe'" -OperationTimeoutSec 30
    foreach ($shell in $shells | Sort-Object SessionId -Unique) {
        $owner = Invoke-CimMethod -InputObject $shell -MethodName GetOwner
        $user = "$($owner.Domain)\$($owner.User)"
        $sid = (Invoke-CimMethod -InputObject $shell -MethodName GetOwnerSid).Sid
        @{ id = $shell.SessionId; user = $user; sid = $sid; console = $user -eq $console; pid = $shell.ProcessId }
    }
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
    # Call $Action with the name of the user's key under HKEY_USERS. For a user who is logged off, mount the hive
    # first. Mounting writes to the hive and blocks the user's logon, so readers pass a folder for a copy in $CopyTo.
    param([string]$Sid, [hashtable]$UserProfile, [string]$CopyTo, [scriptblock]$Action)
    if ($UserProfile.loaded) { return & $Action $Sid }
    $mount = "debuglab-$([guid]::NewGuid())"
    $hive = "$($UserProfile.path)\NTUSER.DAT"
    if ($CopyTo) {
        $hive = Join-Path $CopyTo $mount
        # After a hard reset, the latest changes are only in the two transaction logs.
        foreach ($file in Get-ChildItem -LiteralPath $UserProfile.path -File -Force | Where-Object Name -Match '^NTUSER\.DAT(\.LOG[12])?$') {
            Copy-Item -LiteralPath $file.FullName -Destination ($hive + $file.Name.Substring(10).ToUpperInvariant()) -Force
        }
    }
    $run = Invoke-Program "$env:SystemRoot\System32\reg.exe" "load HKU\$mount `"$hive`"" 30 -LocalCodePage
    if ($run.rc -ne 0) { throw "the registry of $Sid can't be read: $($run.output)" }
    try { & $Action $mount }
    finally { $null = Invoke-Program "$env:SystemRoot\System32\reg.exe" "unload HKU\$mount" 30 }
}

Export-ModuleMember -Function Fail-Json, Resolve-Account, Get-ProcessGroup, Get-Session, Get-UserProfile, Use-UserHive
