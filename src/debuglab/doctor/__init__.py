"""Why a breakpoint would be skipped. Nothing here imports Ansible, builds a project or runs a binary."""
