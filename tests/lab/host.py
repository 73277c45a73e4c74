"""Run one test host: an overlay of cached file trees, in its own network, mount and PID namespaces."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from . import network, processes

HERE = Path(__file__).parent
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Root on a host can't mount, load a module, reboot or set the clock.
CAPABILITIES = (
    "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+setfcap,"
    "+net_bind_service,+net_admin,+net_raw,+sys_chroot,+sys_ptrace,+audit_write"
)
# Every login by Ansible changes these: sshd's and sudo's records, and the folders of its temporary files.
# Reading rpm's database touches SQLite's own files too.
_OF_A_LOGIN = re.compile(
    r"/tmp|/var/log(/lastlog|/wtmp)?|/home|(/root|/home/\w+)(/\.ansible(/tmp)?|/\.sudo_as_admin_successful)?"
    r"|/var|/var/lib|/var/lib/rpm(/rpmdb\.sqlite(-shm|-wal)?)?"
)


class Host:
    def __init__(self, name, number, folder, layers, pid):
        self.name, self.number, self.folder, self.layers, self.pid = name, number, folder, layers, pid
        self.address, self.address6 = network.ipv4(number), network.ipv6(number)

    @classmethod
    def start(cls, lab, name, number, layers):
        """Start a host from overlay layers, which are folders. The top layer comes first."""
        folder = lab.folder / "hosts" / name
        for part in ("changes", "work", "root"):
            (folder / part).mkdir(parents=True)
        settings = {
            "PATH": PATH,
            "NAME": name,
            "FOLDER": str(folder),
            "LAYERS": ":".join(map(str, layers)),
            "STANDIN": str(HERE / "standin"),
            "CAPABILITIES": CAPABILITIES,
            "LAB_PID": str(lab.pid),
            "PORT": f"port{number}",
            "MAC": network.mac(number),
            "IPV4": network.ipv4(number),
            "IPV6": network.ipv6(number),
            "GATEWAY": network.GATEWAY,
            "GATEWAY_MAC": network.mac(network.GATEWAY_NUMBER),
        }
        unshare = ["unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork"]
        command = ["nsenter", "--target", str(lab.pid), "--pid", *unshare, "sh", HERE / "start_host.sh"]
        host = cls(name, number, folder, layers, int(processes.detach(command, folder / "log", settings)))
        host.wait_for_port(22)
        return host

    def wait_for_port(self, port):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            for table in ("tcp", "tcp6"):
                rows = (
                    line.split() for line in Path(f"/proc/{self.pid}/net/{table}").read_text().splitlines()
                )
                if any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows):
                    return
            time.sleep(0.005)
        raise TimeoutError(f"nothing listens on port {port} of {self.name}")

    def command(self, script, may_mount=False):
        """Return the command that runs a script as root on this host, without SSH. Containers need `may_mount`."""
        enter = ["nsenter", "--target", str(self.pid), "--net", "--mount", "--pid", "--uts", "--ipc"]
        confine = ["setpriv", "--bounding-set", CAPABILITIES + ",+sys_admin,+mknod" * may_mount]
        clean = ["env", "-i", f"PATH={PATH}", "HOME=/root", "LANG=C.UTF-8", "DEBIAN_FRONTEND=noninteractive"]
        return [*enter, *confine, *clean, "sh", "-ec", script]

    def run(self, script, may_mount=False):
        """Run the script and return its output. Raise an error if it fails."""
        return processes.output(self.command(script, may_mount))

    def succeeds(self, script, may_mount=False):
        return (
            subprocess.run(self.command(script, may_mount), capture_output=True, check=False).returncode == 0
        )

    def spawn(self, script):
        """Leave a script running until the host stops."""
        self.run(f"({script}) </dev/null >>/run/spawned.log 2>&1 &")

    def path(self, path):
        """Return the path of a host's file on this machine. An absolute symlink there points outside the host."""
        return Path(f"/proc/{self.pid}/root") / path.lstrip("/")

    def write(self, path, text, mode=0o644):
        file = self.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def listing(self):
        """Return the mode, size and time of each file that the host has written, and the mode of each folder."""
        found = {}
        changes = self.folder / "changes"
        for parent, folders, files in os.walk(changes):
            for name in folders + files:
                status = Path(parent, name).lstat()
                content = (status.st_size, status.st_mtime_ns) if name in files else ()
                found[f"/{Path(parent, name).relative_to(changes)}"] = (status.st_mode, *content)
        return {path: row for path, row in found.items() if not _OF_A_LOGIN.fullmatch(path)}

    def stop(self):
        processes.kill(self.pid)

    def freeze(self, target=None):
        """Stop, and return the layers from which any number of copies can start."""
        self.stop()
        changes = self.folder / "changes"
        return [Path(shutil.move(changes, target)) if target else changes, *self.layers]
