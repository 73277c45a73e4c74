"""Our PowerShell under real pwsh: the bootstrap script, and one role through pywinrm."""

import base64
import json
import ssl
import subprocess

from tests.playbooks import ROOT
from tests.windows_standin.classroom import HOST, only
from tests.windows_standin.fixtures import needs_pwsh, problems
from tests.windows_standin.machine import GRAPHICS
from tests.windows_standin.powershell import HERE, pwsh

pytestmark = needs_pwsh
BOOTSTRAP = ROOT / "playbooks/files/Enable-DebuglabAccess.ps1"


def run(script, *arguments):
    process = pwsh("-File", HERE / script, *arguments, stdout=subprocess.PIPE)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


def test_the_bootstrap_script_sets_up_winrm_once(tmp_path):
    export = tmp_path / "pc.pem"
    first, second = json.loads(run("try-bootstrap.ps1", BOOTSTRAP, tmp_path, "Export", export))
    assert first["New-NetFirewallRule"] == {
        "Name": "debuglab-WinRM-HTTPS",
        "DisplayName": "debuglab-WinRM-HTTPS",
        "Protocol": "TCP",
        "LocalPort": 5986,
        "RemoteAddress": ["192.0.2.10"],
    }
    assert first["New-WSManInstance"]["SelectorSet"]["Transport"] == "HTTPS"
    assert "New-SelfSignedCertificate" in first and not [name for name in second if name.startswith("New-")]
    assert ssl.PEM_cert_to_DER_cert(export.read_text()) == bytes(range(200))


def test_the_bootstrap_script_takes_a_list_as_dash_file_passes_it(tmp_path):
    words = ("try-bootstrap.ps1", BOOTSTRAP, tmp_path, "Export", tmp_path / "pc.pem")
    first = json.loads(run(*words, "192.0.2.10, 2001:db8::/32"))[0]
    assert first["New-NetFirewallRule"]["RemoteAddress"] == ["192.0.2.10", "2001:db8::/32"]
    refused = pwsh(
        "-File",
        HERE / words[0],
        *words[1:],
        "192.0.2.10,pc1",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert "pc1 is not an IP address" in refused.communicate()[0]


def test_the_bootstrap_script_sets_up_ssh_once(tmp_path):
    key = "ssh-ed25519 " + base64.b64encode(bytes(51)).decode()
    (tmp_path / "ssh").mkdir()
    (tmp_path / "ssh/ssh_host_ed25519_key.pub").write_text("host key")
    (tmp_path / "ssh/administrators_authorized_keys").write_text("ssh-rsa with-no-newline")
    first, second = json.loads(run("try-bootstrap.ps1", BOOTSTRAP, tmp_path, "PublicKey", key))
    assert "Add-WindowsCapability" in first and "Add-WindowsCapability" not in second
    assert first["Set-NetFirewallRule"]["RemoteAddress"] == ["192.0.2.10"]
    assert (tmp_path / "ssh/administrators_authorized_keys").read_text().splitlines() == [
        "ssh-rsa with-no-newline",
        key,
    ]


def test_a_setting_is_changed_and_rebooted_for_through_pywinrm(bare_pc):
    variables = only("nvidia_driver", "tdr") | {"nvidia_driver_checksum": None}
    played = bare_pc.provision("-v", **variables, nvidia_driver_installer=bare_pc.url("576.57.exe?sig=hush"))
    assert "hush" not in played.output and bare_pc.server.requests == ["/576.57.exe?sig=hush"]
    assert (played.rc, played.verdict(HOST), problems(played)) == (0, "conforms", {}), played.output
    assert bare_pc.machine.values(GRAPHICS)["TdrDelay"] == 10
    assert bare_pc.machine.journal() == ["install driver 576.57", "reboot"]
