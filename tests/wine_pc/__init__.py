"""A PC for Ansible under Wine, with PowerShell 7 for Windows and a part of NVIDIA's real toolkit."""
