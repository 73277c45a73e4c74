#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils.Users
#AnsibleRequires -PowerShell ..module_utils.Windows

$member = @{
    sid = @{ type = 'str'; required = $true }
    groups = @{ type = 'list'; elements = 'str'; default = @() }
    originals = @{ type = 'list'; elements = 'dict'; default = @() }
}
$spec = @{
    options = @{
        script = @{ type = 'str'; required = $true }
        members = @{ type = 'list'; elements = 'dict'; options = $member; required = $true }
        timeout = @{ type = 'float'; default = 60 }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$options = $module.Params
$module.Result.changed = [bool]$options.members.Count
if ($module.CheckMode) { $module.ExitJson() }

function Invoke-AsMember($Member, [string]$Script) {
    $interactiveToken, $highestRights, $createOrUpdate = 3, 1, 6
    # The Task Scheduler's results for a task that is running, has not run yet, or is queued.
    $unfinished = 0x41301, 0x41303, 0x41325
    $scheduler = New-Object -ComObject Schedule.Service
    $scheduler.Connect()
    $task = $scheduler.NewTask(0)
    $task.Principal.UserId = $Member.sid
    $task.Principal.LogonType = $interactiveToken
    $task.Principal.RunLevel = $highestRights
    $task.Settings.DisallowStartIfOnBatteries = $task.Settings.StopIfGoingOnBatteries = $false
    $task.Settings.Priority = 5
    $action = $task.Actions.Create(0)
    $action.Path = "$env:SystemRoot\System32\WindowsPowerShell\v1.0\powershell.exe"
    $action.Arguments = "-NoProfile -NonInteractive -WindowStyle Hidden -ExecutionPolicy Bypass -File `"$Script`""
    if ($Member.groups) { $action.Arguments += " -Groups $($Member.groups -join ',')" }
    $tasks, $name = $scheduler.GetFolder('\'), "debuglab log-on now $($Member.sid)"
    $registered = $tasks.RegisterTaskDefinition($name, $task, $createOrUpdate, $null, $null, $interactiveToken)
    try {
        $null = $registered.Run($null)
        $deadline = [datetime]::UtcNow.AddSeconds($options.timeout)
        while ($unfinished -contains ($result = $tasks.GetTask($name).LastTaskResult)) {
            if ([datetime]::UtcNow -gt $deadline) { throw "the log-on script did not finish in $($options.timeout) s." }
            Start-Sleep -Milliseconds 200
        }
    }
    finally { $tasks.DeleteTask($name, 0) }
    if ($result -ne 0) {
        throw ("the log-on script ended with $result. Read debuglab-logon.log in that user's %TEMP%. " +
            'If there is no such file, check that no Group Policy forbids PowerShell scripts.')
    }
}

function Restore-Member($Member, $UserProfile) {
    $files = @($Member.originals | Where-Object { $_.kind -eq 'File' } | ForEach-Object { $_.path })
    foreach ($path in $files + 'AppData\Roaming\debuglab') { Assert-NoLink $UserProfile.path $path }
    Use-UserHive $Member.sid $UserProfile '' {
        param($key)
        $hive = [Microsoft.Win32.Registry]::Users.OpenSubKey($key, $true)
        try { & ([scriptblock]::Create($options.script)) -Hive $hive -Folder $UserProfile.path -Originals @($Member.originals) }
        finally { $hive.Dispose() }
    }
}

$profiles, $loggedOn = (Get-UserProfile), (Get-Session).sid
# Every user may read this folder, and only administrators may write to it.
$copy = "$env:ProgramFiles\debuglab\Set-DebuglabUser-now.ps1"
$null = New-Item -ItemType File -Force -Path $copy -Value $options.script
$failures = foreach ($member in $options.members) {
    try {
        if ($loggedOn -contains $member.sid) { Invoke-AsMember $member $copy }
        elseif (-not $member.groups) { Restore-Member $member $profiles[$member.sid] }
    }
    catch { "$($profiles[$member.sid].path): $($_.Exception.Message)" }
}
Remove-Item -LiteralPath $copy
if ($failures) { $module.FailJson("The settings of a group member can't be changed. $failures") }
$module.ExitJson()
