"""Correct what earlier releases stored on, or about, a host with Windows PowerShell 5.1."""

from typing import Any


def file_content(stored: Any) -> Any:
    """Return a settings file's stored content. Earlier releases stored `{}` for a file that did not exist."""
    return None if stored == {} else stored
