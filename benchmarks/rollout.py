"""How long a driver upgrade keeps a Slurm node out of service, beside its bare packages and reboot."""

import argparse
import re
import statistics
import tempfile
import time
from datetime import datetime

from tests.lab import Lab, mirror, slurm
from tests.scenarios.linux import BASE, DRIVER_ONLY, packages, with_driver, working_driver

OLD, NEW = "580.82.07", "580.95.05"


def timed(action, *arguments, **options):
    started = time.monotonic()
    action(*arguments, **options)
    return time.monotonic() - started


def provision(lab, host, variables):
    variables = (
        BASE | mirror.publish(lab) | variables | {"debuglab_report_dir": tempfile.mkdtemp(dir=lab.folder)}
    )
    done = lab.playbook("provision.yml", hosts=[host], variables=variables)
    if done.returncode or "1 host: 1 conforms" not in done.stdout:
        raise SystemExit(done.stdout)


def apt_alone(host, like):
    """The time that apt takes to give a host the packages of another, from lists that it has already read."""
    for path in like.run("ls /etc/apt/sources.list.d/cuda* /usr/share/keyrings/cuda*").split():
        host.path(path).write_bytes(like.path(path).read_bytes())
    host.run("apt-get update")
    query = "dpkg-query -Wf '${Package}=${Version}\\n'"
    wanted = set(like.run(query).split()) - set(host.run(query).split())
    seconds = timed(
        host.run,
        f"apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-confold {' '.join(wanted)}",
    )
    if packages(host) != packages(like):
        raise SystemExit("apt alone gave another set of packages")
    return seconds


def out_of_service(lab, repeats):
    model, rows = with_driver(lab, OLD, image=slurm.IMAGE), []
    for __ in range(repeats):
        head, node, alone = (lab.add(f"gpu{lab.next_number()}", model) for __ in range(3))
        slurm.Cluster(head, [node])
        provision(lab, node, DRIVER_ONLY | {"debuglab_scheduler": "slurm", "nvidia_driver_version": NEW})
        changes = re.findall(
            r"\[(\S+)\] update_node: node \S+ state set to", head.run("cat /var/log/slurmctld.log")
        )
        drained, resumed = (datetime.fromisoformat(changes[at]) for at in (0, -1))
        alone.run("rm /etc/apt/preferences.d/debuglab-driver")
        bare = apt_alone(alone, node) + timed(alone.run, "shutdown -r now")
        if working_driver(alone) != NEW:
            raise SystemExit("the bare transaction gave no working driver")
        rows.append(((resumed - drained).total_seconds(), bare))
    out, bare = map(statistics.median, zip(*rows, strict=True))
    print(
        f"out of service: {out:.1f} s; the bare transaction and reboot {bare:.1f} s ({out - bare:.1f} s more)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    with Lab.start() as lab:
        out_of_service(lab, asked.repeats)


if __name__ == "__main__":
    main()
