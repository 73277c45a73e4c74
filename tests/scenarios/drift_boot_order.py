"""For each check of the boot's order, a site's unit that closes a cycle with ours if it starts last."""

CHECKS = {
    "gpu.boot_order": "nvidia-persistenced.service",
    "access.boot_order": "nvidia-persistenced.service",
    "containers.boot_order": "nvidia-cdi-refresh.service",
    "firewall.boot_order": "nftables.service",
}
