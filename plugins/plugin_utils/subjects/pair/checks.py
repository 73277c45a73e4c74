"""Findings about a client and one of its targets. pairs.py makes them."""

from ...core.check import declare
from ...core.remedy import playbook

PORT = declare(
    "pair.port",
    why="A target that answers ping may still drop the debugger's port.",
    remedy="Add the client to the target's debug_firewall_clients and provision it; never turn the firewall off.",
)
LOGIN = declare(
    "pair.login",
    why="The debugger starts cuda-gdbserver through ssh, and an IDE can't answer its prompts.",
    remedy="On the client, run ssh-copy-id for the target once; that also records its host key.",
)
VERSIONS = declare(
    "pair.versions",
    why="The two halves of a remote debugger work together only if they are of one release.",
    remedy="Give both hosts the same cuda_toolkit_version, and provision them.",
)
PROXY = declare(
    "pair.proxy",
    why="A proxy on the client can break Nsight's connection to the target.",
    remedy="Add the target to the proxy's exceptions on the client: no_proxy on Linux.",
)
PROOF = declare(
    "pair.proof",
    why="Two sound hosts don't show that one can debug the other; only a real session does.",
    remedy=playbook("debuglab.cuda.pairs"),
)
