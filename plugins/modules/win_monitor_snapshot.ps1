#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell Ansible.ModuleUtils.SID
#AnsibleRequires -PowerShell ..module_utils.Users
#AnsibleRequires -PowerShell ..module_utils.Windows

$spec = @{
    options = @{
        user = @{ type = 'str'; required = $true }
        machine_keys = @{ type = 'list'; elements = 'str'; default = @(); no_log = $false }
        user_keys = @{ type = 'list'; elements = 'str'; default = @(); no_log = $false }
        machine_folders = @{ type = 'list'; elements = 'str'; default = @() }
        user_folders = @{ type = 'list'; elements = 'str'; default = @() }
        exclude = @{ type = 'list'; elements = 'str'; default = @() }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$options = $module.Params

function Read-Tree($Hive, [string]$Prefix, [string[]]$Keys) {
    foreach ($key in $Keys) {
        $values = Read-RegistryValue $Hive "$Prefix$key"
        foreach ($name in $values.psbase.Keys) { $values[$name] + @{ key = $key; name = $name } }
        foreach ($child in Get-SubKeyName $Hive "$Prefix$key") { Read-Tree $Hive $Prefix "$key\$child" }
    }
}

function Read-Folder([string]$Prefix, [string[]]$Patterns) {
    foreach ($pattern in $Patterns) {
        $folders = Get-Item -Path ([WildcardPattern]::Escape($Prefix) + [Environment]::ExpandEnvironmentVariables($pattern)) -Force -ErrorAction SilentlyContinue
        # Without a folder, Get-ChildItem would list the current folder.
        if (-not $folders) { continue }
        foreach ($file in Get-ChildItem -LiteralPath $folders.FullName -Recurse -File -Force) {
            $names = $file.FullName.Split('\/'.ToCharArray())
            if ($file.Length -le 256KB -and -not ($options.exclude | Where-Object { $names -like $_ })) {
                @{ path = $file.FullName; content = Read-Base64 $file.FullName }
            }
        }
    }
}

$sid = Convert-ToSID -account_name $options.user
$found = (Get-UserProfile)[$sid]
if (-not $found) { $module.FailJson("$($options.user) has never logged on to this PC.") }
$module.Result.monitors = @(Get-MonitorProcess)
$module.Result.profile = $found.path
$module.Result.machine_values = @(Read-Tree ([Microsoft.Win32.Registry]::LocalMachine) '' $options.machine_keys)
$module.Result.user_values = @(Use-UserHive $sid $found $module.Tmpdir { param($key) Read-Tree ([Microsoft.Win32.Registry]::Users) "$key\" $options.user_keys })
$module.Result.files = @(Read-Folder '' $options.machine_folders) + @(Read-Folder "$($found.path)\" $options.user_folders)
$module.ExitJson()
