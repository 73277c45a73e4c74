"""Every change that the stand-in makes to a script on its way in, and to its output on the way out."""

import base64
import gzip
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

SEPARATOR = "\0\0\0\0"
CMDLETS = Path(__file__).with_name("cmdlets.psm1").read_text()
SHARE_LOGIN = (r"FILES\reader", "share-secret")

# Calls into Windows, and the stand-in that takes each.
_REPLACEMENTS = {
    "[Microsoft.Win32.Registry]": "[StandIn.Registry]",
    "[Microsoft.Win32.RegistryKey]": "[StandIn.RegistryKey]",
    "[Diagnostics.Process]::Start(": "[StandIn.Machine]::Start(",
    "[IO.File]::ReadAllBytes(": "[StandIn.Machine]::ReadAllBytes(",
    "[ansible_collections.debuglab.cuda.plugins.module_utils.Native.Win32]": "[StandIn.Win32]",
    "[Security.Principal.WindowsIdentity]::GetCurrent().User.Value": "$env:STANDIN_SID",
    "[Security.Principal.WindowsIdentity]::new(": "[StandIn.WindowsIdentity]::new(",
    # How Ansible.Basic writes a module's result.
    'Create("ConvertTo-Json ': 'Create("[StandIn.WindowsPowerShell]::RequireSameJson($args[0]); ConvertTo-Json ',
    "rc = $process.ExitCode": "rc = [StandIn.Machine]::ExitCode($process)",
    "[Security.Principal.WindowsPrincipal][Security.Principal.WindowsIdentity]::GetCurrent()": "Get-StandInCaller",
    "New-Object System.Web.Script.Serialization.JavaScriptSerializer": "New-StandInSerializer",
    "New-Object -ComObject": "New-StandInObject -ComObject",
    "-TypeName Ansible.WinRegedit.Hive": "-TypeName StandIn.Hive",
    "[Community.Windows.WinFirewallRule.NetFwRule]": "[StandIn.FirewallPolicy]",
    "[SystemPolicy]::GetSystemLockdownPolicy()": "'None'",
    "[Console]::InputEncoding = [Console]::OutputEncoding = ": "$null = ",
    # ansible-core 2.19 has a module's temporary folder on Windows alone.
    'throw new NotImplementedException("Tmpdir is only supported on Windows");': (
        "cleanupFiles.Add(tmpdir = Directory.CreateTempSubdirectory().FullName);"
    ),
    "# define special symbols CORECLR": "if ([StandIn.Assemblies]::Load($References)) { return } #",
    "$code_ms.Seek(0,": "[StandIn.Assemblies]::Keep($References, $code_ms); $code_ms.Seek(0,",
}
_SHUTDOWN = re.compile(r"(C:\\Windows\\System32\\)?shutdown\.exe(?= /r)")
# These modules hand their paths to .NET, which knows no drive C: here.
_FILE_MODULES = ("win_copy", "win_file", "win_get_url")


@dataclass
class Command:
    script: str
    input: list = field(default_factory=list)
    module: str = ""
    arguments: dict = field(default_factory=dict)
    # The id and time limit of a task that runs with `async`.
    job: tuple | None = None
    environment: dict = field(default_factory=dict)


def adapt(name, script):
    for windows, stand_in in _REPLACEMENTS.items():
        script = script.replace(windows, stand_in)
    if "win_firewall_rule" in name:
        save = "if ($result.changed -and -not $check_mode) { [StandIn.FirewallPolicy]::Open.Rules.Save() }"
        script = script.replace("Exit-Json $result", f"{save}; Exit-Json $result")
    if "win_user_profile" in name:
        # All but its specification is P/Invoke, and .NET has no `sid` type on Linux.
        specification = script[: script.index("Add-CSharpType")].replace('"sid"', '"str"')
        script = specification + (
            "$module.Result.changed = $true\n"
            "if (-not $module.CheckMode) { [StandIn.Machine]::Run('reg.exe', \"stand-in-profile $username\") }\n"
            "$module.ExitJson()"
        )
    return script


def _real_paths(value, machine, on_share):
    if isinstance(value, dict):
        return {key: _real_paths(item, machine, on_share) for key, item in value.items()}
    if isinstance(value, str) and value.startswith("C:"):
        return str(machine.path(value)) + "/" * value.endswith("\\")
    if isinstance(value, str) and value.startswith("\\\\") and on_share:
        return str(machine.root / "shares" / value[2:].replace("\\", "/"))
    return value


def _encode(text):
    return base64.b64encode(text.encode()).decode()


def _adapt_manifest(manifest, machine, command):
    *wrappers, action = manifest["actions"]
    manifest["actions"] = [action]
    wrappers = {wrapper["name"]: wrapper["params"] | wrapper["secure_params"] for wrapper in wrappers}
    if job := wrappers.get("async_wrapper.ps1"):
        command.job = (job["AsyncJid"], wrappers["async_watchdog.ps1"]["Timeout"])
    # A WinRM session can't pass its own log-on to a file server.
    become = wrappers.get("become_wrapper.ps1", {})
    on_share = (become.get("BecomeUser"), become.get("BecomePassword")) == SHARE_LOGIN
    if become and not on_share:
        command.environment["STANDIN_RUNAS"] = become["BecomeUser"]

    for name, script in manifest["scripts"].items():
        script["script"] = _encode(adapt(name, base64.b64decode(script["script"]).decode()))
    parameters = action["params"]
    if "Script" not in parameters:
        action["params"] = _real_paths(parameters, machine, on_share)
        return
    command.module = parameters["Script"].split(".")[-2]
    manifest["scripts"]["StandIn.psm1"] = {"script": _encode(CMDLETS), "path": "StandIn.psm1"}
    parameters["PowerShellModules"].append("StandIn.psm1")

    def adapt_arguments(arguments):
        command.arguments = arguments
        if not on_share and any(str(value).startswith("\\\\") for value in arguments.values()):
            command.environment["STANDIN_SHARE_REFUSES"] = "1"
        return {
            key: _real_paths(value, machine, on_share)
            if command.module in _FILE_MODULES or key == "_ansible_tmpdir" or str(value).startswith("\\\\")
            else value
            for key, value in arguments.items()
        }

    if "ArgumentJSON" in parameters:
        parameters["ArgumentJSON"] = json.dumps(adapt_arguments(json.loads(parameters["ArgumentJSON"])))
    for variable in parameters.get("Variables", []):  # ansible-core 2.19
        variable["Value"] = adapt_arguments(variable["Value"])


def parse(command_line, stdin, machine):
    """The PowerShell to run for what Ansible sent."""
    script = command_line
    while encoded := re.search(r"-EncodedCommand\s+(\S+)\s*$", script):
        script = base64.b64decode(encoded[1]).decode("utf-16-le")
    command = Command(_SHUTDOWN.sub("Invoke-StandInShutdown", script), stdin.decode().splitlines())
    if SEPARATOR not in command.input:
        return command
    bootstrap = json.loads(command.input[0])
    bootstrap["script"] = adapt(bootstrap["name"], bootstrap["script"])
    text = command.input[2]
    compressed = bootstrap["params"].pop("DecompressInput", False)
    manifest = json.loads(gzip.decompress(base64.b64decode(text)) if compressed else text)
    _adapt_manifest(manifest, machine, command)
    # They name Windows PowerShell and a version of kernel32.dll.
    bootstrap["params"] = {"TempPath": _real_paths(bootstrap["params"]["TempPath"], machine, on_share=False)}
    command.input[0:3] = json.dumps(bootstrap), SEPARATOR, json.dumps(manifest)
    return command


def windows_paths(output, machine):
    backslash = "\\\\" if output.startswith("{") else "\\"
    drive = re.escape(f"{machine.root}/C")
    return re.sub(rf'{drive}(/[^"\r\n]*)', lambda path: "C:" + path[1].replace("/", backslash), output)
