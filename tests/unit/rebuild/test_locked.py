from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.locked import locked_offers
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.preparation import choose_transactions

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
