"""Time the playbooks over SSH test hosts, beside Ansible's own floor: `python -m benchmarks.fleet`, as root."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tests.lab import Lab, images, mirror

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "ping": ["ansible", "all", "-m", "ping"],
    "setup": ["ansible", "all", "-m", "setup"],
    "audit": ["ansible-playbook", "audit.yml"],
    "provision": ["ansible-playbook", "provision.yml"],
    "conventional": ["ansible-playbook", "benchmarks/conventional.yml"],
}
# Every Linux role is managed. The stand-in toolkit can't build a kernel.
VARIABLES = {"ansible_become": True, "verify_proof": "never", "debug_firewall_clients": ["192.0.2.10"]}


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def megabytes_of_family(pid: int) -> float:
    """The proportional set size of a process and its descendants, so that shared pages count once."""
    family, kilobytes = [pid], 0
    for member in family:
        with contextlib.suppress(OSError, IndexError):
            family += map(int, Path(f"/proc/{member}/task/{member}/children").read_text().split())
            kilobytes += int(Path(f"/proc/{member}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return kilobytes / 1024


def timed(lab: Any, hosts: Sequence[Any], name: str) -> Timing:
    """Every run opens its connections anew, as a nightly one does."""
    program, *arguments = COMMANDS[name]
    with tempfile.TemporaryDirectory() as sockets, tempfile.TemporaryFile("w+") as log:
        connection = {"ansible_control_path_dir": sockets}
        inventory = lab.inventory(hosts, VARIABLES | mirror.publish(lab) | connection)
        argv = [str(Path(sys.executable).with_name(program)), "-i", inventory, *arguments]
        started, peak = time.perf_counter(), 0.0
        with subprocess.Popen(argv, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as run:
            while run.poll() is None:
                peak = max(peak, megabytes_of_family(run.pid))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    run.wait(2)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
        if run.returncode or "changed: [" in output:
            sys.exit(f"{name} failed or changed something:\n{output[-4000:]}")
    return Timing(seconds, peak)


def conforming_image(lab: Any) -> Any:
    host = mirror.add_host(lab, "original", gpus=["h100"] * 8, image=images.NFTABLES)
    done = lab.playbook("provision.yml", hosts=[host], variables=VARIABLES | mirror.publish(lab))
    if done.returncode:
        sys.exit(done.stdout[-4000:])
    return lab.freeze(host)


def copies(lab: Any, image: Any, numbers: range) -> list[Any]:
    hosts = list(lab.add_many([f"gpu{number:03}" for number in numbers], image))
    for host in hosts:
        # A copy has the original's files, but not its packet filter's rules.
        host.run("cat /etc/debuglab/firewall-*.nft | nft -f -")
    return hosts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=50)
    parser.add_argument("--large", type=int, default=500, help="hosts in the larger audit; 0 leaves it out")
    parser.add_argument("--repeat", type=int, default=3, help="runs of ping, audit and provision, in turn")
    parser.add_argument("--skip", nargs="*", default=[], choices=["setup", "conventional"])
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with Lab.start() as lab:
        image = conforming_image(lab)
        hosts = copies(lab, image, range(options.hosts))
        names = ["ping", "audit", "provision"] * options.repeat
        names += [name for name in ("setup", "conventional") if name not in options.skip]
        runs = [(name, timed(lab, hosts, name)) for name in names]
        median = {name: statistics.median(t.seconds for n, t in runs if n == name) for name in names}
        for name, seconds in median.items():
            each = " ".join(f"{timing.seconds:.1f}" for n, timing in runs if n == name)
            print(
                f"{name:<13}{len(hosts):>4} hosts {seconds:7.1f} s {seconds / median['ping']:6.2f} x ping  ({each})",
                flush=True,
            )
        if options.large:
            hosts += copies(lab, image, range(options.hosts, options.large))
            seconds, megabytes = timed(lab, hosts, "audit")
            ratio = f"{seconds / median['audit']:6.2f} x {options.hosts} hosts"
            print(
                f"{'audit':<13}{len(hosts):>4} hosts {seconds:7.1f} s {ratio}, controller {megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
