#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils.Windows

$spec = @{
    options = @{
        name = @{ type = 'str'; required = $true }
        content = @{ type = 'json' }
        replaces = @{ type = 'str' }
        reboot_for = @{ type = 'list'; elements = 'str'; default = @() }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$name = $module.Params.name

$mutex = New-Object System.Threading.Mutex $false, 'Global\debuglab-record'
# If the previous owner of the mutex was killed, WaitOne acquires the mutex and throws this exception.
try { $null = $mutex.WaitOne() } catch [System.Threading.AbandonedMutexException] { $null = $_ }
try {
    $records = Read-Record
    $found = "$($records.kept[$name].data)"
    if ($null -ne $module.Params.replaces -and $found -cne $module.Params.replaces) {
        $module.Result.refused = $true
    }
    elseif ($found -cne "$($module.Params.content)") {
        $module.Result.changed = $true
        if (-not $module.CheckMode) { Write-Record $name $module.Params.content }
    }
}
finally { $mutex.ReleaseMutex() }
foreach ($check in $module.Params.reboot_for | Where-Object { -not $records.pending.ContainsKey($_) }) {
    $module.Result.changed = $true
    if (-not $module.CheckMode) { Request-Reboot $check 'changed since the last boot' }
}
$module.ExitJson()
