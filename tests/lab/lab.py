"""Run a lab: a private network, the hosts on it, and an inventory that reaches them."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cache, images, network, processes
from .host import Host
from .mirror.catalogue import libcuda

CHECKOUT = Path(__file__).parents[2]


def unavailable():
    """Return why no lab can start on this machine, or None if one can."""
    if os.geteuid():
        return "test hosts need root"
    missing = [tool for tool in ("debootstrap", "ip", "ssh", "unshare", "gcc") if not shutil.which(tool)]
    return f"test hosts need {', '.join(missing)}" if missing else None


class Lab:
    def __init__(self, folder):
        """Connect to the running lab whose state is in this folder."""
        self.folder = Path(folder)
        self.files = self.folder / "files"
        self.pid, self._namespace = json.loads((self.folder / "keeper.json").read_text())

    @classmethod
    def start(cls, folder=None, outlive=False):
        """Start a new lab. Unless `outlive` is true, it stops when this process ends or is killed."""
        key = images.base() / "root/lab-key"
        folder = Path(folder or tempfile.mkdtemp(prefix="lab-", dir=cache.ROOT))
        (folder / "files").mkdir(parents=True)
        owner = [] if outlive else [str(os.getpid())]
        keeper = [sys.executable, "-m", f"{__package__}.keeper", str(folder), *owner]
        pid = json.loads(processes.detach(keeper, folder / "log", cwd=CHECKOUT))["pid"]
        (folder / "keeper.json").write_text(json.dumps([pid, _namespace_of(pid)]))
        (folder / "ssh_config").write_text(
            f"IdentityFile {key}\nIdentitiesOnly yes\nStrictHostKeyChecking no\n"
            "UserKnownHostsFile /dev/null\nLogLevel ERROR\n"
        )
        for client in ("ssh", "scp", "sftp"):
            wrapper = folder / client
            wrapper.write_text(
                f'#!/bin/sh\nexec nsenter --net=/proc/{pid}/ns/net {client} -F {folder}/ssh_config "$@"\n'
            )
            wrapper.chmod(0o755)
        return cls(folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.destroy()

    def destroy(self):
        # A folder that was left behind may name a process id that is someone else's by now.
        if _namespace_of(self.pid) == self._namespace:
            processes.kill(self.pid)
        shutil.rmtree(self.folder)

    def add(self, name, image=None, gpus=None):
        """Start a host from an Image, from layers that freeze() gave, or bare."""
        layers = image.layers(self) if isinstance(image, images.Image) else image or [images.base()]
        host = Host.start(self, name, self.next_number(), layers)
        record = {"number": host.number, "pid": host.pid, "layers": list(map(str, layers))}
        (host.folder / "host.json").write_text(json.dumps(record))
        if gpus:
            host.path("/var/lib/standin/libcuda.so.1").write_bytes(libcuda())
            # An image with systemd has the real shutdown, which can't work here.
            host.run(f"ln -sf /opt/standin/shutdown /usr/sbin/shutdown; standin fit {' '.join(gpus)}")
        return host

    def add_many(self, names, image=None):
        layers = image.layers(self) if isinstance(image, images.Image) else image
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda name: self.add(name, layers), names))

    def freeze(self, host, target=None):
        """Take a host out of the lab, and return it as an image for add()."""
        (host.folder / "host.json").unlink()
        return host.freeze(target)

    def host(self, name):
        folder = self.folder / "hosts" / name
        record = json.loads((folder / "host.json").read_text())
        return Host(name, record["number"], folder, list(map(Path, record["layers"])), record["pid"])

    def hosts(self):
        return [self.host(file.parent.name) for file in sorted(self.folder.glob("hosts/*/host.json"))]

    def next_number(self):
        with (self.folder / "numbers").open("a") as counter:
            fcntl.flock(counter, fcntl.LOCK_EX)
            taken = counter.seek(0, os.SEEK_END)
            counter.write(".")
        return network.FIRST_HOST + taken

    def command(self, *command):
        """Return the command that runs a program of this machine on the lab's network."""
        return ["nsenter", f"--net=/proc/{self.pid}/ns/net", *map(str, command)]

    def connection(self, user="admin"):
        """Return the inventory variables that reach this lab's hosts from outside its network."""
        return {
            "ansible_user": user,
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_ssh_executable": str(self.folder / "ssh"),
            "ansible_scp_executable": str(self.folder / "scp"),
            "ansible_sftp_executable": str(self.folder / "sftp"),
            # Labs share their addresses, so they must not share connections.
            "ansible_control_path_dir": str(self.folder / "cp"),
        }

    def inventory(self, hosts=None, variables=None, host_variables=None):
        """Write an inventory of these hosts, or of all, and return its path."""
        own = host_variables or {}
        entries = {
            host.name: {"ansible_host": host.address, **own.get(host.name, {})}
            for host in hosts or self.hosts()
        }
        shared = self.connection() | {"debuglab_report_dir": str(self.folder / "reports")} | (variables or {})
        with tempfile.NamedTemporaryFile("w", dir=self.folder, suffix=".json", delete=False) as file:
            json.dump({"all": {"hosts": entries, "vars": shared}}, file, indent=1)
        return Path(file.name)

    def playbook(self, playbook, *arguments, **inventory):
        """Run ansible-playbook in the checkout; the result's stdout has both of its streams."""
        with self.start_playbook(playbook, *arguments, **inventory) as process:
            output, __ = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, output)

    def start_playbook(
        self,
        playbook,
        *arguments,
        hosts=None,
        variables=None,
        host_variables=None,
        checkout=CHECKOUT,
        under=(),
    ):
        """Start a playbook in the background. `under` is a command that wraps it, such as unshare."""
        inventory = self.inventory(hosts, variables, host_variables)
        programs = Path(sys.executable).parent
        return subprocess.Popen(
            [*under, programs / "ansible-playbook", "-i", inventory, playbook, *arguments],
            cwd=checkout,
            env=os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(checkout / "collections")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def report(self):
        """Return the hosts of the last run's report.json."""
        return json.loads((self.folder / "reports/report.json").read_text())["hosts"]


def _namespace_of(pid):
    """Return the process's PID namespace and start time, which together identify it."""
    try:
        started = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
        return f"{Path(f'/proc/{pid}/ns/pid').readlink()} {started}"
    except FileNotFoundError:
        return None
