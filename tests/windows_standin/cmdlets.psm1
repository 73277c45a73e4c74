# The Windows cmdlets that pwsh on Linux lacks, answering from machine.json. Each takes only
# parameters that the real one has. An alias outranks the Ansible function of the same name.

$null = New-PSDrive -Name C -PSProvider FileSystem -Root "$env:STANDIN_ROOT/C" -Scope Global
$null = New-PSDrive -Name HKLM -PSProvider FileSystem -Root "$env:STANDIN_ROOT/HKLM" -Scope Global

function Read-State($Name) {
    $state = [IO.File]::ReadAllText("$env:STANDIN_ROOT/$Name.json") | ConvertFrom-Json
    if ($state.faults.denied -contains (Get-PSCallStack)[1].Command) { throw 'Zugriff verweigert' }
    $state
}

function Get-Domain($machine, $account) { $machine.domain_accounts -contains $account ? 'LAB' : $machine.name }

function Get-CimInstance {
    [CmdletBinding()]
    param([string]$ClassName, [string]$Filter, [string[]]$Property, [uint32]$OperationTimeoutSec)
    $machine = Read-State machine
    $instances = switch ($ClassName) {
        Win32_OperatingSystem {
            @{ Caption = $machine.caption; Version = $machine.version; ProductType = $machine.product_type
                LastBootUpTime = [StandIn.Machine]::FirstBoot.AddDays($machine.boots).AddSeconds($machine.clock_shift) }
        }
        Win32_ComputerSystem {
            $console = $machine.sessions | Where-Object console
            @{ Name = $machine.name; PCSystemType = $machine.laptop ? 2 : 1; UserName = if ($console) { "$(Get-Domain $machine $console.user)\$($console.user)" } }
        }
        Win32_PnPEntity {
            foreach ($gpu in $machine.gpus) {
                @{ PNPDeviceID = "PCI\VEN_10DE&DEV_$($gpu.device)&SUBSYS_00000000&REV_A1\4&$($gpu.bus)"
                    CompatibleID = 'PCI\VEN_10DE&CC_030000', 'PCI\VEN_10DE&CC_0300', 'PCI\CC_030000' }
                @{ PNPDeviceID = "PCI\VEN_10DE&DEV_228B&SUBSYS_00000000&REV_A1\4&$($gpu.bus)1"
                    CompatibleID = 'PCI\VEN_10DE&CC_040300', 'PCI\CC_040300' }
            }
        }
        Win32_VideoController {
            foreach ($gpu in $machine.gpus | Where-Object model -EQ WDDM) {
                @{ Name = $gpu.name; PNPDeviceID = "PCI\VEN_10DE&DEV_$($gpu.device)"; CurrentHorizontalResolution = if ($gpu.display) { 1920 } }
            }
            foreach ($name in $machine.other_displays) { @{ Name = $name; PNPDeviceID = 'PCI\VEN_8086&DEV_A780'; CurrentHorizontalResolution = 1920 } }
        }
        Win32_Process {
            foreach ($process in $machine.processes) {
                @{ Name = $process.path.Split('\')[-1]; ExecutablePath = $process.path; ProcessId = $process.pid
                    SessionId = $process.session; Owner = $process.user }
            }
        }
        default { throw "Invalid class $ClassName" }
    }
    # WQL as far as it is used: `A = 'x'` or `A LIKE 'x%'`, joined by OR.
    $terms = foreach ($term in $Filter -split ' OR ' -ne '') {
        if ($term -notmatch "^(\w+) (=|LIKE) '([^']*)'$") { throw "Invalid query $Filter" }
        @{ Property = $Matches[1]; Pattern = $Matches[3].Replace('\\', '\').Replace('%', '*') }
    }
    foreach ($instance in $instances) {
        if (-not $terms -or ($terms | Where-Object { $instance[$_.Property] -like $_.Pattern })) { [pscustomobject]$instance }
    }
}

function Invoke-CimMethod {
    [CmdletBinding()]
    param([Parameter(ValueFromPipeline)]$InputObject, [ValidateSet('GetOwner', 'GetOwnerSid')][string]$MethodName)
    process {
        $machine = Read-State machine
        if ($MethodName -eq 'GetOwner') { [pscustomobject]@{ Domain = Get-Domain $machine $InputObject.Owner; User = $InputObject.Owner } }
        else { [pscustomobject]@{ Sid = $machine.accounts.($InputObject.Owner) } }
    }
}

function Get-NetTCPConnection {
    [CmdletBinding()]
    param([ValidateSet('Listen')][string]$State)
    [pscustomobject]@{ LocalAddress = '::'; LocalPort = 5986; OwningProcess = 4 }
    foreach ($process in (Read-State machine).processes | Where-Object port) {
        [pscustomobject]@{ LocalAddress = '0.0.0.0'; LocalPort = $process.port; OwningProcess = $process.pid }
    }
}

function Get-NetConnectionProfile {
    [CmdletBinding()]
    param()
    (Read-State machine).networks | ForEach-Object { [pscustomobject]@{ NetworkCategory = $_ } }
}

function Get-NetFirewallProfile {
    [CmdletBinding()]
    param([ValidateSet('ActiveStore')][string]$PolicyStore)
    (Read-State machine).firewall_profiles
}

function Read-FirewallRule {
    $number = 0
    foreach ($rule in [StandIn.Machine]::Read[StandIn.FirewallRule[]]('firewall')) {
        $profiles = 'Domain', 'Private', 'Public' | Where-Object { $rule.Profiles -band @{ Domain = 1; Private = 2; Public = 4 }[$_] }
        [pscustomobject]@{
            InstanceID = "{rule-$(($number++))}"; DisplayName = $rule.Name; Group = $rule.Grouping; Owner = $null
            Enabled = "$($rule.Enabled)"; PolicyStoreSourceType = $rule.Source
            Direction = ('Inbound', 'Outbound')[$rule.Direction - 1]; Action = ('Block', 'Allow')[$rule.Action]
            Profile = $rule.Profiles -eq [int]::MaxValue ? 'Any' : $profiles -join ', '
            Protocol = @{ 6 = 'TCP'; 17 = 'UDP'; 256 = 'Any' }[$rule.Protocol]
            LocalPort = $rule.LocalPorts.Replace('*', 'Any').Split(',')
            RemoteAddress = $rule.RemoteAddresses.Replace('*', 'Any').Replace('/255.255.255.255', '').Split(',')
            Program = $rule.ApplicationName ? $rule.ApplicationName : 'Any'; Package = $null
            Service = $rule.ServiceName ? $rule.ServiceName : 'Any'
        }
    }
}

$views = @{
    Rule = 'DisplayName', 'Group', 'Owner', 'Enabled', 'Direction', 'Action', 'Profile', 'PolicyStoreSourceType'
    PortFilter = 'Protocol', 'LocalPort'
    AddressFilter = , 'RemoteAddress'
    ApplicationFilter = 'Program', 'Package'
    ServiceFilter = , 'Service'
}
foreach ($view in $views.Keys) {
    Set-Item "function:Get-NetFirewall$view" {
        [CmdletBinding()]
        param([ValidateSet('ActiveStore')][string]$PolicyStore)
        Read-FirewallRule | Select-Object ($views[$MyInvocation.MyCommand.Name.Replace('Get-NetFirewall', '')] + 'InstanceID')
    }
}

function Get-AuthenticodeSignature {
    [CmdletBinding()]
    param([string]$LiteralPath)
    $image = Get-Content -LiteralPath $LiteralPath -Raw | ConvertFrom-Json
    $certificate = [pscustomobject]@{ Name = $image.signer } | Add-Member -PassThru ScriptMethod GetNameInfo { $this.Name }
    [pscustomobject]@{ Status = $image.signature ?? 'NotSigned'; SignerCertificate = if ($image.signer) { $certificate } }
}

function New-StandInObject {
    param([string]$ComObject)
    switch ($ComObject) {
        HNetCfg.FwPolicy2 { [StandIn.FirewallPolicy]::new() }
        HNetCfg.FWRule { [StandIn.FirewallRule]::new() }
        Schedule.Service { [StandIn.Scheduler]::new() }
        default { throw "Class not registered: $ComObject" }
    }
}

# Like Ansible's functions, these two report an error through Fail-Json, whether or not the module has it.
function Convert-StandInName($account_name) {
    if ($account_name -like 'S-1-*') { return $account_name }
    $machine = Read-State machine
    $name = ($account_name -split '\\')[-1]
    $domain = Get-Domain $machine $name
    $reason = if ($domain -eq 'LAB' -and $machine.faults.no_domain_controller) { 'Die Vertrauensstellung konnte nicht hergestellt werden.' }
    elseif (-not $machine.accounts.$name -or ($account_name -replace '^\.\\', "$($machine.name)\") -notin $name, "$domain\$name") {
        'Manche oder alle Identitätsverweise konnten nicht übersetzt werden.'
    }
    if ($reason) { Fail-Json @{} "account_name $account_name is not a valid account, cannot get SID: $reason" }
    $machine.accounts.$name
}

function Convert-StandInSid($sid) {
    $machine = Read-State machine
    $name = ($machine.accounts.psobject.Properties | Where-Object Value -EQ $sid).Name
    $domain = Get-Domain $machine $name
    if (-not $name -or ($domain -eq 'LAB' -and $machine.faults.no_domain_controller)) { Fail-Json -obj @{} -message "failed to convert sid '$sid' to a logon name" }
    "$domain\$name"
}

function Write-Denied($Cmdlet, $Path) {
    $Cmdlet.WriteError([Management.Automation.ErrorRecord]::new([UnauthorizedAccessException]'Zugriff verweigert', 'UnauthorizedAccessError', 'PermissionDenied', $Path))
}

# These replace cmdlets that pwsh has, so they exist only while a test asks for the fault.
$faults = (Read-State machine).faults
if ($faults.culture) { function Get-Culture { [cultureinfo]$faults.culture } }
if ($faults.denied_path) {
    function Get-Item {
        [CmdletBinding()]
        param([Parameter(Position = 0)][string[]]$Path, [Parameter(ValueFromPipelineByPropertyName)][string]$LiteralPath, [switch]$Force, [Parameter(ValueFromPipeline)]$Piped)
        process {
            $null = $PSBoundParameters.Remove('Piped')
            if ("$Path$LiteralPath".StartsWith($faults.denied_path)) { Write-Denied $PSCmdlet "$Path$LiteralPath" }
            else { Microsoft.PowerShell.Management\Get-Item @PSBoundParameters }
        }
    }
}
# payload.py makes a local path of a share that the task has logged on to. Any other share refuses access.
if ($env:STANDIN_SHARE_REFUSES) {
    function Test-Path {
        [CmdletBinding()]
        param([Parameter(Position = 0)][string]$Path, [string]$LiteralPath, $PathType)
        if ("$Path$LiteralPath".StartsWith('\\')) { Write-Denied $PSCmdlet "$Path$LiteralPath"; $false }
        else { Microsoft.PowerShell.Management\Test-Path @PSBoundParameters }
    }
}

function Start-StandInProcess($FilePath, $CommandLine) {
    $info = [Diagnostics.ProcessStartInfo]::new($FilePath, ($CommandLine -replace '^("[^"]*"|\S+) ?'))
    $info.RedirectStandardOutput = $info.RedirectStandardError = $true
    $process = [StandIn.Machine]::Start($info)
    $result = @{ Command = $CommandLine; Stdout = $process.StandardOutput.ReadToEnd(); Stderr = $process.StandardError.ReadToEnd() }
    $process.WaitForExit()
    [pscustomobject]($result + @{ ExitCode = [StandIn.Machine]::ExitCode($process) })
}

function Resolve-StandInExecutable($FilePath, $WorkingDirectory) {
    $FilePath.Contains('\') ? $FilePath : "C:\Windows\System32\$FilePath"
}

function Invoke-StandInShutdown {
    [StandIn.Machine]::Run('shutdown.exe', '/r')
    $global:LASTEXITCODE = 0
}

function Get-StandInCaller {
    $machine = Read-State machine
    [pscustomobject]@{ Identity = @{ Name = "$($machine.name)\ansible" }; Elevated = -not $machine.faults.standard_user } |
        Add-Member -PassThru ScriptMethod IsInRole { $this.Elevated -and $args[0] -is [Enum] }
}

# ansible.windows 3.3 reads a job's result with a class that only the .NET Framework has.
function New-StandInSerializer {
    [pscustomobject]@{ MaxJsonLength = 0 } | Add-Member -PassThru ScriptMethod DeserializeObject { $args[0] | ConvertFrom-Json -AsHashtable }
}

function Skip-Privilege {}

Set-Alias Convert-ToSID Convert-StandInName
Set-Alias Convert-FromSID Convert-StandInSid
Set-Alias Start-AnsibleWindowsProcess Start-StandInProcess
Set-Alias Resolve-ExecutablePath Resolve-StandInExecutable
Set-Alias Set-AnsiblePrivilege Skip-Privilege
Export-ModuleMember -Function * -Alias *
