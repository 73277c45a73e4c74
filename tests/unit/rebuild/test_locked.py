import json

from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.transaction import (
    LEDGER,
    Transaction,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.locked import locked_offers
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.roots import roots_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.preparation import choose_transactions
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.repositories.sources import Sources

from tests.hosts import system
from tests.linux_hosts import server, wanted

LOCKED = {
    "cuda_toolkit": ["cuda-compiler-12-8", "cuda-nvcc-12-8", "cuda-cudart-dev-12-8"],
    "nsight": ["cuda-gdb-12-8", "cuda-cuobjdump-12-8", "cuda-nvdisasm-12-8"],
}


def test_the_tools_are_chosen_from_a_lock_before_their_toolkit_is_installed():
    rows = {
        role: [{"name": name, "version": "12.8.1-1", "nvidia": True} for name in names]
        for role, names in LOCKED.items()
    }
    asked = wanted(
        cuda_toolkit_managed=True,
        cuda_toolkit_source="packages",
        cuda_toolkit_libraries=False,
        nsight_managed=True,
        nsight_tools=["cuda-gdb"],
    )
    roles = list(LOCKED)
    chosen = choose_transactions(
        asked, server(toolkits=[]), roles, lambda role: locked_offers({"packages": rows}, role, roles)
    )
    assert list(chosen["nsight"].install) == LOCKED["nsight"]


def test_headers_that_dnf_upgrade_has_replaced_are_not_locked():
    recorded = ["dkms", "kernel-devel-5.14.0-1.el9", "kernel-devel-matched-5.14.0-1.el9"]
    ledger = json.dumps({"format": 1, "packages": {"nvidia_driver": recorded}, "files": []})
    host = server(
        system=system(distribution="rocky", version="9.6"),
        packages=[
            {"name": name, "version": "5.14.0-2.el9"} for name in ("kernel-devel", "kernel-devel-matched")
        ],
        files={LEDGER.path: {"text": ledger}},
    )
    roots = roots_of(wanted(), host, "nvidia_driver", Transaction(), Sources())
    assert list(roots) == ["dkms", "kernel-devel", "kernel-devel-matched"]
