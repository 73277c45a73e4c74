#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ..module_utils.Native
#AnsibleRequires -PowerShell Ansible.ModuleUtils.SID
#AnsibleRequires -PowerShell ..module_utils.Users
#AnsibleRequires -PowerShell ..module_utils.Windows

$place = @{
    key = @{ type = 'str'; required = $true; no_log = $false }
    name = @{ type = 'str'; default = '' }
}
$spec = @{
    options = @{
        timeout = @{ type = 'float'; default = 20 }
        toolkit_path = @{ type = 'str' }
        toolkit_files = @{ type = 'list'; elements = 'str'; default = @() }
        visual_studio_components = @{ type = 'list'; elements = 'str'; default = @() }
        users = @{ type = 'list'; elements = 'str'; default = @() }
        machine_values = @{ type = 'list'; elements = 'dict'; options = $place; default = @() }
        user_values = @{ type = 'list'; elements = 'dict'; options = $place; default = @() }
        machine_files = @{ type = 'list'; elements = 'str'; default = @() }
        user_files = @{ type = 'list'; elements = 'str'; default = @() }
        skip = @{ type = 'list'; elements = 'str'; default = @() }
    }
    supports_check_mode = $true
    # Without no_log, Ansible would write this module call to the host's event log.
    no_log = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$options = $module.Params
$machine = [Microsoft.Win32.Registry]::LocalMachine
$nvidia = "$env:ProgramFiles\NVIDIA Corporation"
$PSDefaultParameterValues = @{ 'Get-CimInstance:OperationTimeoutSec' = [uint32][math]::Ceiling($options.timeout) }

function Find-Path([string[]]$Pattern) {
    $found = Get-Item -Path $Pattern -ErrorAction SilentlyContinue -ErrorVariable errors
    # A folder that can't be read is not a missing folder.
    foreach ($denied in $errors | Where-Object { $_.Exception -is [UnauthorizedAccessException] }) { throw $denied }
    ($found | Sort-Object FullName).FullName | Where-Object { $_ }
}

function Get-Below([string]$Folder, [string]$Pattern) { Find-Path "$([WildcardPattern]::Escape($Folder))\$Pattern" }

function Invoke-Tool([string]$Path, [string]$Arguments) { Invoke-Program $Path $Arguments $options.timeout }

function Read-Value($Hive, [string]$Prefix, $Places) {
    $values = @{}
    foreach ($place in $Places) { $values["$($place.key)\$($place.name)"] = (Read-RegistryValue $Hive "$Prefix$($place.key)" $place.name)[$place.name] }
    $values
}

function Read-File([string]$Prefix, $Paths, [int]$MaxSize) {
    $files = @{}
    foreach ($path in $Paths) { $files[$path] = Read-Base64 ([Environment]::ExpandEnvironmentVariables("$Prefix$path")) $MaxSize }
    $files
}

function Read-UserStore([string]$Sid, $Profiles) {
    if (-not ($found = $Profiles[$Sid])) { return @{} }
    @{
        registry = Use-UserHive $Sid $found $module.Tmpdir { param($key) Read-Value ([Microsoft.Win32.Registry]::Users) "$key\" $options.user_values }
        files = Read-File "$($found.path)\" $options.user_files 256KB
    }
}

function Get-WriteTime([string]$Path) {
    if (-not ($key = $machine.OpenSubKey($Path))) { return $null }
    try { [ansible_collections.debuglab.cuda.plugins.module_utils.Native.Win32]::LastWriteTime($key.Handle) }
    finally { $key.Dispose() }
}

function Get-Caller { [Security.Principal.WindowsPrincipal][Security.Principal.WindowsIdentity]::GetCurrent() }

function Test-Administrator { (Get-Caller).IsInRole([Security.Principal.WindowsBuiltInRole]::Administrator) }

$lists = @{
    pci = {
        foreach ($device in Get-CimInstance -ClassName Win32_PnPEntity -Filter "PNPDeviceID LIKE 'PCI\\VEN_10DE%'") {
            $class = [regex]::Match("$($device.CompatibleID)", 'CC_([0-9A-F]{6})').Groups[1].Value
            @{ bus_id = $device.PNPDeviceID; device = $device.PNPDeviceID.Substring(17, 4); class = "0$class" }
        }
    }
    displays = {
        foreach ($adapter in Get-CimInstance -ClassName Win32_VideoController) {
            @{ name = $adapter.Name; device = $adapter.PNPDeviceID; active = [bool]$adapter.CurrentHorizontalResolution }
        }
    }
    sessions = { Get-Session }
    # Also read the console user from Win32_ComputerSystem, because Server Core has no explorer.exe.
    logins = { (Get-CimInstance -ClassName Win32_ComputerSystem).UserName, (Get-Session).user | ForEach-Object { $_ } | Where-Object { $_ } }
    proofs = { (Read-Record).kept.proof.data | Where-Object { $_ } }
    programs = {
        $owners = (Read-Record).installed
        foreach ($key in Get-UninstallKey) {
            $entry = Read-RegistryValue $machine $key DisplayName, DisplayVersion, Publisher, InstallDate, InstallLocation, UninstallString, WindowsInstaller
            if ($owners[$key] -or "$($entry.Publisher.data) $($entry.DisplayName.data)" -like '*NVIDIA*') {
                @{ key = $key; owner = $owners[$key].data; entry = $entry; written = Get-WriteTime $key }
            }
        }
    }
    visual_studio = {
        $vswhere = "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer\vswhere.exe"
        function Find-Instance([string]$Filter) {
            $run = Invoke-Tool $vswhere "-all -prerelease -products * -format json -utf8 $Filter"
            if ($run.rc -ne 0) { throw "vswhere.exe failed: $($run.output)" }
            foreach ($instance in (ConvertFrom-Json $run.output)) { $instance }
        }
        if (-not (Test-Path -LiteralPath $vswhere)) { return }
        $holders = @{}
        foreach ($id in $options.visual_studio_components) { $holders[$id] = (Find-Instance "-requires $id").installationPath }
        foreach ($instance in Find-Instance) {
            $path = $instance.installationPath
            $installed = if ($instance.installDate) { [datetime]$instance.installDate }
            @{
                path = $path; version = $instance.installationVersion; product = $instance.productId; complete = [bool]$instance.isComplete
                awaits_reboot = [bool]$instance.isRebootRequired
                installed_on = if ($installed) { $installed.ToString('yyyyMMdd', [cultureinfo]::InvariantCulture) } else { $null }
                installed_at = if ($installed) { $installed.ToFileTimeUtc() } else { $null }
                components = @($holders.Keys | Where-Object { $holders[$_] -contains $path })
                compilers = @(Get-Below $path 'VC\Tools\MSVC\*\bin\Hostx64\x64\cl.exe')
                default_toolset = "$(Get-Content -LiteralPath "$path\VC\Auxiliary\Build\Microsoft.VCToolsVersion.default.txt" -ErrorAction SilentlyContinue)"
                customizations = @('MSBuild\Microsoft\VC\v*', 'Common7\IDE\VC\VCTargets' | ForEach-Object { Get-Below $path "$_\BuildCustomizations\*" })
            }
        }
    }
    toolkits = {
        $environment = Read-RegistryValue $machine 'SYSTEM\CurrentControlSet\Control\Session Manager\Environment'
        $folders = if ($options.toolkit_path) { $options.toolkit_path }
        else {
            Find-Path "$env:ProgramFiles\NVIDIA GPU Computing Toolkit\CUDA\v*"
            foreach ($name in $environment.Keys -like 'CUDA_PATH*') { $environment[$name].data }
        }
        # The profilers are installed in their own folders, and all toolkits share them.
        $shared = @{}
        $profilers = @{ ncu = 'Nsight Compute *\target\windows-desktop-win7-x64\ncu.exe'; nsys = 'Nsight Systems *\target-windows-x64\nsys.exe' }
        foreach ($name in $profilers.Keys) {
            foreach ($path in Get-Below $nvidia $profilers[$name] | Select-Object -Last 1) { $shared[$name] = Invoke-Tool $path --version }
        }
        foreach ($folder in $folders | Where-Object { $_ } | Get-Item -LiteralPath { $_ } -ErrorAction SilentlyContinue | Sort-Object FullName -Unique) {
            $path = $folder.FullName.TrimEnd('\')
            $nvcc = Get-Below $path 'bin\nvcc.exe'
            if (-not $nvcc) { continue }
            $tools = $shared + @{ nvcc = Invoke-Tool $nvcc --version }
            foreach ($tool in Get-Below $path 'compute-sanitizer\compute-sanitizer.exe') { $tools['compute-sanitizer'] = Invoke-Tool $tool --version }
            @{
                path = $path; tools = $tools
                default = "$($environment.CUDA_PATH.data)".TrimEnd('\').EndsWith("\$($folder.Name)")
                files = @($options.toolkit_files | Where-Object { Get-Below $path $_ })
                integration = @(Get-Below $path 'extras\visual_studio_integration\MSBuildExtensions\*')
                host_config = @(Get-Content -LiteralPath "$path\include\crt\host_config.h" -ErrorAction SilentlyContinue) -match '^\s*#\s*if.*_MSC_VER' -join "`n"
            }
        }
    }
    nsight_vse = {
        foreach ($path in Get-Below "${env:ProgramFiles(x86)}\NVIDIA Corporation" 'Nsight Visual Studio Edition *') {
            @{ path = $path; monitor = "$(Get-Below $path 'Monitor\Common\Nsight.Monitor.exe')" }
        }
    }
    projects = { '*\*', '*\x64\*', '*\x64\Debug\*' | ForEach-Object { Get-Below "$env:PUBLIC\Documents\debuglab" $_ } }
    users = {
        $profiles = Get-UserProfile
        foreach ($name in $options.users) {
            $user = Resolve-Account $name
            if ($user.is_group) {
                # Only the members who are logged on are read. The others get their settings when they log on.
                $sessions = Get-Session | Where-Object { (Get-ProcessGroup $_.pid) -contains $user.sid }
                $user.members = @(foreach ($session in $sessions) { @{ sid = $session.sid; account = $session.user } + (Read-UserStore $session.sid $profiles) })
            }
            elseif ($user.sid) { $user += Read-UserStore $user.sid $profiles }
            $user
        }
    }
}

$tables = @{
    system = {
        $os = Get-CimInstance -ClassName Win32_OperatingSystem
        $prefetch = 'SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters'
        @{
            hostname = $env:COMPUTERNAME; distribution = 'windows'; version = $os.Version; kernel = $os.Version
            machine = $env:PROCESSOR_ARCHITECTURE; boot_id = "$($os.LastBootUpTime.ToFileTimeUtc())"; server = $os.ProductType -ne 1
            boot_count = (Read-RegistryValue $machine $prefetch BootId).BootId.data
            laptop = (Get-CimInstance -ClassName Win32_ComputerSystem).PCSystemType -eq 2
            user = (Get-Caller).Identity.Name; privileged = Test-Administrator
            folders = @{
                ProgramData = $env:ProgramData; ProgramFiles = $env:ProgramFiles; 'ProgramFiles(x86)' = ${env:ProgramFiles(x86)}
                PUBLIC = $env:PUBLIC; SystemRoot = $env:SystemRoot
            }
        }
    }
    nvidia_smi = {
        $path = "$env:SystemRoot\System32\nvidia-smi.exe", "$nvidia\NVSMI\nvidia-smi.exe" | Where-Object { Test-Path -LiteralPath $_ } | Select-Object -First 1
        if (-not $path) { return @{ path = $null } }
        $run = (Invoke-Tool $path '-q -x') + @{ timeout = $options.timeout }
        # nvidia-smi's exit code 9 means "driver not loaded", so no job can have a GPU open. An administrator gets 4
        # (no permission) or 12 (no library) only if the driver is broken or partly replaced.
        if ($run.rc -eq 9 -or ($run.rc -in 4, 12 -and (Test-Administrator))) { $run.holders = @() }
        $run
    }
    records = { Read-Record }
    profiles = { Get-UserProfile }
    member_records = {
        $records = @{}
        foreach ($entry in (Get-UserProfile).GetEnumerator()) {
            try { $text = Read-Base64 "$($entry.Value.path)\AppData\Roaming\debuglab\nsight_monitor.json" 1MB }
            catch { $text = @{ error = $_.Exception.Message } }
            if ($null -ne $text) { $records[$entry.Key] = $text }
        }
        $records
    }
    settings = {
        $written = @{}
        foreach ($place in $options.machine_values) { $written[$place.key] = Get-WriteTime $place.key }
        @{ registry = Read-Value $machine '' $options.machine_values; files = Read-File '' $options.machine_files 4MB; written = $written }
    }
    sample_texts = {
        $texts = @{}
        foreach ($path in '*\breakpoint.cu', '*\breakpoint.vcxproj' | ForEach-Object { Get-Below "$env:PUBLIC\Documents\debuglab" $_ }) {
            # A file that is too large or can't be read is not the one that debuglab wrote.
            try { $texts[$path] = "$(Read-Base64 $path 16KB)" } catch { $texts[$path] = '' }
        }
        $texts
    }
    debugger_library = { @{ exists = Test-Path -LiteralPath "$env:SystemRoot\System32\nvcudadebugger.dll" -PathType Leaf } }
    monitor = {
        $scheduler = New-Object -ComObject Schedule.Service
        $scheduler.Connect()
        $tasks = @{}
        foreach ($task in $scheduler.GetFolder('\').GetTasks(1)) {
            if ($task.Name -like 'debuglab *' -or $task.Xml -like '*Nsight.Monitor.exe*') { $tasks[$task.Name] = $task.Xml }
        }
        $listeners = foreach ($socket in Get-NetTCPConnection -State Listen) { @{ port = $socket.LocalPort; pid = $socket.OwningProcess } }
        @{ processes = @(Get-MonitorProcess); listeners = @($listeners); tasks = $tasks }
    }
    firewall = {
        # The active store also has the rules from Group Policy. For speed, fetch each kind of filter only once.
        $store = @{ PolicyStore = 'ActiveStore' }
        $rules = @{}
        foreach ($rule in Get-NetFirewallRule @store | Where-Object { "$($_.Direction)" -eq 'Inbound' -or $_.Group -eq 'debuglab' }) {
            $rules[$rule.InstanceID] = @{}
            foreach ($name in 'DisplayName', 'Group', 'Owner', 'PackageFamilyName', 'Enabled', 'Direction', 'Action', 'Profile', 'PolicyStoreSourceType') {
                $rules[$rule.InstanceID][$name] = "$($rule.$name)"
            }
        }
        $filters = @{ Port = 'Protocol', 'LocalPort'; Address = 'RemoteAddress'; Application = 'Program', 'Package'; Service = 'Service' }
        foreach ($kind in $filters.Keys) {
            foreach ($filter in & "Get-NetFirewall${kind}Filter" @store | Where-Object { $rules.ContainsKey($_.InstanceID) }) {
                foreach ($name in $filters[$kind]) { $rules[$filter.InstanceID][$name] = [Environment]::ExpandEnvironmentVariables($filter.$name -join ',') }
            }
        }
        $profiles = foreach ($found in Get-NetFirewallProfile @store) {
            @{
                name = $found.Name; enabled = "$($found.Enabled)"; inbound_rules = "$($found.AllowInboundRules)"; local_rules = "$($found.AllowLocalFirewallRules)"
                inbound_default = "$($found.DefaultInboundAction)"
            }
        }
        @{ rules = @($rules.Values); profiles = @($profiles); networks = @(foreach ($network in Get-NetConnectionProfile) { "$($network.NetworkCategory)" }) }
    }
}

$survey = @{ family = 'windows' }
foreach ($probe in @($lists.Keys) + @($tables.Keys) | Where-Object { $options.skip -notcontains $_ }) {
    try {
        if ($lists.ContainsKey($probe)) { $survey[$probe] = @(& $lists[$probe]) } else { $survey[$probe] = & $tables[$probe] }
    }
    catch { $survey[$probe] = @{ error = $_.Exception.Message } }
}
$module.Result.survey = $survey
$module.ExitJson()
