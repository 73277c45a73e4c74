"""Declare the checks of the connection between a debugging client and a target. pairs.py creates the findings."""

from ...core.check import declare
from ...core.remedy import playbook

PORT = declare(
    "pair.port",
    why="The target's firewall may block the debugger's port, even though the target answers ping.",
    remedy="Add the client to the target's debug_firewall_clients, and run provision.yml for the target. "
    "Do not turn the firewall off.",
)
LOGIN = declare(
    "pair.login",
    why="The debugger starts cuda-gdbserver through ssh, and an IDE can't answer ssh's prompts for a "
    "password or a host key.",
    remedy="On the client, run ssh-copy-id once for the target. ssh-copy-id also stores the target's host key.",
)
VERSIONS = declare(
    "pair.versions",
    why="The debugger on the client and the debug server on the target work together only if they are "
    "from the same release.",
    remedy="Set the same cuda_toolkit_version for the client and the target, and run provision.yml for both.",
)
PROXY = declare(
    "pair.proxy",
    why="A proxy on the client can break Nsight's connection to the target.",
    remedy="On the client, add the target to the proxy's exceptions. On Linux, list the proxy's exceptions in "
    "the environment variable no_proxy.",
)
PROOF = declare(
    "pair.proof",
    why="A client and a target can each pass their own checks while remote debugging still fails. Only a "
    "real debugging session from the client shows that remote debugging works.",
    remedy=playbook("debuglab.cuda.pairs"),
)
