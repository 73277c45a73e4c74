"""Detects whether the host uses rpm or deb packages."""

from pathlib import Path


def uses_rpm() -> bool:
    return Path("/etc/yum.repos.d").is_dir() and Path("/var/lib/rpm").exists()
