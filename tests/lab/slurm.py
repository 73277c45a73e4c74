"""Debian's Slurm on test hosts, without systemd or cgroups. Empty files are its GPUs."""

import re
import time

from . import images

IMAGE = images.Image("slurm", "slurmctld slurmd slurm-client munge")
_CONFIGURATION = """
ClusterName=lab
SlurmctldHost={head}
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdLogFile=/var/log/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=3600
ReturnToService=0
GresTypes=gpu
{nodes}
PartitionName=all Nodes=ALL Default=YES State=UP
"""
_MUNGE = (
    "mkdir -p /run/munge; chown munge: /run/munge; setpriv --reuid munge --regid munge --clear-groups munged"
)
# A reboot ends every job. `slurmd -b` tells the controller that there was one.
_AT_BOOT = """
kill -9 $(ps -o pid= -C slurmd,slurmstepd) $(ps -o pid= -u alice)
slurmd -b
"""


class Cluster:
    def __init__(self, head, nodes, settings=""):
        """A node's name in Slurm is its host's, after `n-`: so the two have to be told apart.

        `settings` are further lines of slurm.conf.
        """
        self.head, self._hosts = head, (head, *nodes)
        rows = (f"NodeName=n-{n.name} NodeHostname={n.name} CPUs=1 Gres=gpu:1" for n in nodes)
        self._configuration = _CONFIGURATION.format(head=head.name, nodes="\n".join(rows))
        for host in (head, *nodes):
            host.write("/etc/hosts", "".join(f"{h.address} {h.name}\n" for h in (head, *nodes)))
            host.write("/etc/slurm/slurm.conf", f"{self._configuration}{settings}\n")
            host.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
            host.write("/etc/slurm/gres.conf", "Name=gpu File=/var/spool/gpu0\n")
            host.run(f"mkdir -p /var/spool/slurmd /var/spool/slurmctld; touch /var/spool/gpu0; {_MUNGE}")
        head.spawn("slurmctld")
        head.wait_for_port(6817)
        for node in nodes:
            node.write("/var/lib/standin/at-boot/slurmd", _AT_BOOT)
            node.spawn("slurmd")
        wait_for(lambda: all(self.state(node)[0] == "IDLE" for node in nodes))

    def reconfigure(self, settings):
        """Replace the further lines of slurm.conf."""
        for host in self._hosts:
            host.write("/etc/slurm/slurm.conf", f"{self._configuration}{settings}\n")
        self.head.run("scontrol reconfigure")

    def submit(self, script, node=None):
        where = f"--nodelist n-{node.name}" if node else ""
        command = f"sbatch --parsable --gres gpu:1 --chdir /tmp --output /dev/null {where} --wrap '{script}'"
        return self.head.run(f"setpriv --reuid alice --regid alice --init-groups {command}").strip()

    def state(self, node):
        """Return the node's state and its reason."""
        shown = self.head.run(f"scontrol show node n-{node.name}")
        return re.findall(r" State=(\S+)", shown)[0], "".join(re.findall(r"Reason=(.*) \[", shown))

    def jobs(self):
        """Return the state, restart count and node of every job, finished or not, by id."""
        shown = self.head.run("scontrol --oneliner show jobs")
        rows = re.findall(r"JobId=(\d+) .*? JobState=(\w+) .*? Restarts=(\d+) .*? NodeList=(\S*)", shown)
        return {id: (state, int(restarts), node) for id, state, restarts, node in rows}


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.2)
