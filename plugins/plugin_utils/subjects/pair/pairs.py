"""Test remote debugging from a client to a target: build the test's arguments, and turn its result into findings."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ...core.check import blocked, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding
from ...core.host import Host, Unobserved
from ...core.link import Link, link_to
from ...core.version import Version
from ..proof import reason_to_skip, with_cause
from ..versions import Tool, has_monitor, installed_nsight, tools_in_use
from .checks import LOGIN, PORT, PROOF, PROXY, VERSIONS

GDBSERVER_PORT = 2345
_SSH_PORT = 22
_CONNECT_SECONDS = 5
_SERVER_RELEASE = re.compile(r"^([0-9]+\.[0-9]+) release|CUDA gdbserver ([0-9]+\.[0-9]+)", re.MULTILINE)

PairResult = Mapping[str, Any]


@dataclass(frozen=True)
class PairHost:
    """One of the two hosts of a remote debugging session: the client or the target."""

    name: str
    desired: Desired
    host: Host

    @property
    def is_linux(self) -> bool:
        return self.host.family == "linux"

    @property
    def link(self) -> Link:
        return link_to(self.name, self.desired, self.host)

    def tool(self, name: str) -> Tool | None:
        with suppress(Unobserved):
            tool = tools_in_use(self.desired, self.host).get(name)
            return tool if tool and tool.version else None
        return None

    @property
    def server(self) -> str:
        """Return the path of cuda-gdbserver, which is installed in the same folder as cuda-gdb."""
        beside = self.tool("cuda-gdb") or self.tool("nvcc")
        return posixpath.join(posixpath.dirname(beside.path) if beside else "", "cuda-gdbserver")

    @property
    def nsight(self) -> Version | None:
        with suppress(Unobserved):
            return installed_nsight(self.host)
        return None


class Pair:
    def __init__(self, client: PairHost, target: PairHost) -> None:
        self.client, self.target = client, target
        self.uses_gdb = client.is_linux and target.is_linux
        self.port: int | None = target.desired["nsight_monitor_port"]
        if self.uses_gdb:
            over_tcp = client.desired["debuglab_transport"] == "tcp"
            self.port = (target.desired["debug_firewall_ports"] or [GDBSERVER_PORT])[0] if over_tcp else None
        elif target.is_linux:
            self.port = target.link.port or _SSH_PORT

    def request(self) -> tuple[str, dict[str, Any]]:
        """Return the name of the Ansible module to run on the client, and the module's arguments."""
        client, target, link = self.client, self.target, self.target.link
        arguments: dict[str, Any] = {"address": link.address, "port": self.port, "timeout": _CONNECT_SECONDS}
        if not self.uses_gdb:
            return "pair" if client.is_linux else "win_pair", arguments
        options = [
            *client.desired["debuglab_ssh_options"],
            "-oBatchMode=yes",
            f"-oConnectTimeout={_CONNECT_SECONDS}",
        ]
        link = link if client.desired.is_controller else replace(link, key_file=None)
        arguments |= {"ssh": link.ssh(options), "server": target.server}
        debugger, nvcc = client.tool("cuda-gdb"), target.tool("nvcc")
        if debugger and nvcc and not self._why_no_proof():
            folder = posixpath.dirname(posixpath.dirname(nvcc.path))
            arguments |= {
                "debugger": debugger.path,
                "nvcc": nvcc.path,
                "shell_file": f"{folder}/env.sh"
                if target.desired["cuda_toolkit_source"] == "conda"
                else None,
                "gpu": next((uuid for uuid, reason in self._gpus().items() if not reason), None),
                "proof_timeout": client.desired["verify_proof_timeout"],
            }
        return "pair", arguments

    def _gpus(self) -> dict[str, str | None]:
        """Return, for the UUID of each GPU of the target, the reason to skip it in the debugger test, or None."""
        target = self.target
        return {gpu.uuid or "": reason_to_skip(target.desired, target.host, gpu) for gpu in target.host.gpus}

    def _why_no_proof(self) -> str | None:
        if "never" in (self.client.desired["verify_proof"], self.target.desired["verify_proof"]):
            return "verify_proof is never"
        if not self.client.tool("cuda-gdb"):
            return "the client has no working cuda-gdb"
        if not self.target.tool("nvcc"):
            return "the target has no working nvcc"
        try:
            reasons = list(self._gpus().values())
        except Unobserved as reason:
            return str(reason)
        return f"its GPU was skipped: {reasons[0]}" if reasons and all(reasons) else None

    def findings(self, seen: PairResult) -> list[Finding]:
        found = [*self._ports(seen), self._proxy(seen)]
        if self.uses_gdb:
            found += [*self._login_and_versions(seen), *self._proof(seen)]
        elif not self.client.is_linux and not self.target.is_linux:
            found.append(self._nsight_versions())
        of_target = f"{self.target.name}: "
        return [
            replace(f, found=of_target + f.found, faults=(of_target + "; ".join(f.faults),)) for f in found
        ]

    def _ports(self, seen: PairResult) -> Iterator[Finding]:
        expected = "the debugger's port answers from this client"
        for key, port in ("ssh", seen.get("ssh_port")), ("port", self.port):
            if key not in seen or (key == "ssh" and not seen["ssh"]["error"] and not seen["logged_in"]):
                continue
            where = f"port {port} of {self.target.link.address}"
            if untried := seen[key].get("untried"):
                remedy = "End the debugging session that uses the port, and run this playbook again."
                yield PORT.complete(unknown(expected, f"{where} was not tried: {untried}", remedy))
            elif error := seen[key]["error"]:
                vpn = (
                    f"; the route leads through the VPN interface {seen['tunnel']}"
                    if seen.get("tunnel")
                    else ""
                )
                yield PORT.complete(blocked(expected, f"{where}: {error}{vpn}", self._port_remedy(key)))
            else:
                yield PORT.complete(ok(expected, f"{where} answers"))

    def _port_remedy(self, key: str) -> str:
        if not self.target.is_linux:
            return (
                f"Start the Nsight Monitor on the target, and add {self.client.name} to the target's "
                "debug_firewall_clients."
            )
        if key == "port" and self.uses_gdb:
            return f"Add {self.client.name} to the target's debug_firewall_clients, or use debuglab_transport: ssh."
        return (
            "Allow the client to reach the target's SSH port. If the client knows the target by another "
            "address, set debuglab_address."
        )

    def _proxy(self, seen: PairResult) -> Finding:
        expected = "no proxy between the client and the target"
        proxy = seen["proxy"]
        return PROXY.complete(blocked(expected, f"{proxy} applies to it") if proxy else ok(expected, "none"))

    def _login_and_versions(self, seen: PairResult) -> Iterator[Finding]:
        if seen["ssh"]["error"]:
            return
        last_line = (seen["server"]["output"].strip().splitlines() or ["no answer"])[-1]
        if not seen["logged_in"]:
            yield LOGIN.complete(blocked("a login with no prompt", last_line))
            return
        yield LOGIN.complete(ok("a login with no prompt", "ssh logs in"))
        expected, debugger = "cuda-gdb and cuda-gdbserver from the same release", self.client.tool("cuda-gdb")
        banner = _SERVER_RELEASE.search(seen["server"]["output"])
        remedy = (
            "Add cuda-gdb to nsight_tools for the host that lacks it, and run provision.yml for that host."
        )
        if seen["server"]["rc"] != 0:
            yield VERSIONS.complete(blocked(expected, f"cuda-gdbserver does not run: {last_line}", remedy))
        elif not debugger or not debugger.version:
            yield VERSIONS.complete(blocked(expected, "the client has no working cuda-gdb", remedy))
        elif not banner:
            yield VERSIONS.complete(unknown(expected, "cuda-gdbserver does not tell its release"))
        else:
            ours, theirs = debugger.version.release, Version.parse(banner[1] or banner[2])
            found = f"cuda-gdb {ours}, cuda-gdbserver {theirs}"
            yield VERSIONS.complete((ok if ours == theirs else blocked)(expected, found))

    def _nsight_versions(self) -> Finding:
        expected, ours, theirs = (
            "the same release of Nsight on both hosts",
            self.client.nsight,
            self.target.nsight,
        )
        found = f"Nsight {ours or 'missing'} on the client, {theirs or 'missing'} on the target"
        if ours and ours == theirs and not has_monitor(ours):
            why = (
                "In this release of Nsight, the debugger works only on the machine where Visual Studio runs."
            )
            remedy = "Debug on the target itself, or keep both hosts at CUDA 12.9 or older."
            return VERSIONS.complete(blocked("a release that supports remote debugging", found, remedy, why))
        return VERSIONS.complete((ok if ours and ours == theirs else blocked)(expected, found))

    def _proof(self, seen: PairResult) -> Iterator[Finding]:
        expected, proof = "cuda-gdb on the client stops in a kernel on the target", seen.get("proof")
        unproven = blocked if self.client.desired["verify_proof"] == "required" else unknown
        if not proof:
            reason = self._why_no_proof() or "the link is not sound, or this is check mode"
            yield PROOF.complete(unproven(expected, f"not proven: {reason}"))
        elif proof["outcome"] != "passed":
            proof = with_cause(proof)
            verdict = unproven if proof["cause"] == "gpu_taken" else blocked
            yield PROOF.complete(
                verdict(expected, f"failed at {proof['stage']}: {proof['summary']}", proof["remedy"])
            )
        elif self._gpus():
            yield PROOF.complete(ok(expected, proof["summary"]))
        else:
            found = f"not proven: it has no GPU, but cuda-gdb {proof['summary']} through cuda-gdbserver"
            yield PROOF.complete(unproven(expected, found, "Choose a target that has an NVIDIA GPU."))
