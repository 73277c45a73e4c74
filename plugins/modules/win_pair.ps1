#!powershell

#AnsibleRequires -CSharpUtil Ansible.Basic

$spec = @{
    options = @{
        address = @{ type = 'str'; required = $true }
        port = @{ type = 'int'; required = $true }
        timeout = @{ type = 'float'; default = 5 }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$address, $port, $seconds = $module.Params.address, $module.Params.port, $module.Params.timeout

function Get-PortError {
    $family = if ($address.Contains(':')) { 'InterNetworkV6' } else { 'InterNetwork' }
    $client = [Net.Sockets.TcpClient]::new([Net.Sockets.AddressFamily]$family)
    try {
        if ($client.ConnectAsync($address, $port).Wait([int]($seconds * 1000))) { '' } else { "no answer in $seconds s" }
    }
    catch { $_.Exception.GetBaseException().Message }
    finally { $client.Dispose() }
}

# Return only the proxy's host name, because its URL may contain a password.
function Get-ProxyHost {
    $uri = [UriBuilder]::new('http', $address, $port).Uri
    $system = [Net.WebRequest]::GetSystemWebProxy()
    $proxy = if (-not $system.IsBypassed($uri)) { $system.GetProxy($uri) }
    if ($proxy -and $proxy -ne $uri) { "the system proxy $($proxy.Host)" } else { '' }
}

$module.Result.seen = @{ port = @{ error = Get-PortError }; proxy = Get-ProxyHost }
$module.ExitJson()
