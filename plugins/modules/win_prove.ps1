#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ..module_utils.Windows

$step = @{
    name = @{ type = 'str'; required = $true }
    program = @{ type = 'str'; required = $true }
    arguments = @{ type = 'str'; required = $true }
    gpu = @{ type = 'str' }
    needs = @{ type = 'str' }
}
$kept = @{
    file = @{ type = 'str'; required = $true }
    dest = @{ type = 'str'; required = $true }
    needs = @{ type = 'str'; required = $true }
}
$spec = @{
    options = @{
        files = @{ type = 'dict'; required = $true }
        steps = @{ type = 'list'; elements = 'dict'; options = $step; required = $true }
        keep = @{ type = 'list'; elements = 'dict'; options = $kept; default = @() }
        timeout = @{ type = 'float'; default = 120 }
    }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)

# Only this account can access the module's temporary folder, and Ansible deletes it when the module exits.
$folder = $module.Tmpdir
foreach ($name in $module.Params.files.Keys) { [IO.File]::WriteAllText((Join-Path $folder $name), $module.Params.files[$name]) }
$runs = @{}
foreach ($step in $module.Params.steps) {
    if ($step.needs -and $runs[$step.needs].rc -ne 0) { continue }
    # VSLANG=1033 makes cl.exe print English messages, if the English language pack is installed.
    $environment = @{ VSLANG = '1033' }
    if ($step.gpu) { $environment.CUDA_VISIBLE_DEVICES = $step.gpu }
    $program = if ($step.program.Contains('\')) { $step.program } else { Join-Path $folder $step.program }
    $runs[$step.name] = Invoke-Program $program $step.arguments $module.Params.timeout $folder $environment -LocalCodePage
}
foreach ($kept in $module.Params.keep | Where-Object { $runs[$_.needs].rc -eq 0 }) {
    $dest = "$env:PUBLIC\$($kept.dest)"
    Assert-NoLink $env:PUBLIC $kept.dest
    if (Test-Path -LiteralPath $dest) { continue }
    $null = New-Item -ItemType Directory -Force -Path (Split-Path -Path $dest)
    Copy-Item -LiteralPath (Join-Path $folder $kept.file) -Destination $dest
}
$module.Result.runs = $runs
$module.ExitJson()
