"""Computes the fingerprints of OpenPGP keys (RFC 9580), because a minimal Debian has no gpg."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

_ARMOR = re.compile(
    rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL
)
_PUBLIC_KEY = 6


def dearmor(data: bytes) -> bytes:
    """Convert an ASCII-armored key file to binary. Return a binary key file unchanged."""
    if data[:1] >= b"\x80":
        return data
    binary = b""
    for block in _ARMOR.findall(data):
        # Skip the armor's header lines and its checksum line.
        lines = (
            line for line in map(bytes.strip, block.splitlines()) if b":" not in line and line[:1] != b"="
        )
        binary += base64.b64decode(b"".join(lines))
    return binary


def armor(binary: bytes) -> bytes:
    crc = 0xB704CE
    for byte in binary:
        crc ^= byte << 16
        for __ in range(8):
            crc = (crc << 1) ^ (0x1864CFB if crc & 0x800000 else 0)
    body = base64.encodebytes(binary) + b"=" + base64.b64encode(crc.to_bytes(3, "big"))
    return b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n" + body + b"\n-----END PGP PUBLIC KEY BLOCK-----\n"


def _packets(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        head, first = data[at : at + 2].ljust(2, b"\xff")
        if head & 0xC0 == 0x80 and head & 3 != 3:
            tag, start = head >> 2 & 15, at + 1 + (1 << (head & 3))
            length = int.from_bytes(data[at + 1 : start], "big")
        elif head & 0xC0 == 0xC0 and first < 192:
            tag, start, length = head & 63, at + 2, first
        elif head & 0xC0 == 0xC0 and first < 224:
            tag, start = head & 63, at + 3
            length = (first - 192 << 8) + int.from_bytes(data[at + 2 : start], "big") + 192
        elif head & 0xC0 == 0xC0 and first == 255:
            tag, start = head & 63, at + 6
            length = int.from_bytes(data[at + 2 : start], "big")
        else:
            raise ValueError("not an OpenPGP key")
        at = start + length
        if at > len(data):
            raise ValueError("the OpenPGP key is cut short")
        yield tag, data[start:at]


def fingerprints(data: bytes) -> list[str]:
    """Return the fingerprint of each primary key in a key file. Raise ValueError if the data is not a valid key."""
    found = []
    for tag, body in _packets(dearmor(data)):
        if tag == _PUBLIC_KEY:
            if body[:1] != b"\x04" or len(body) > 0xFFFF:
                raise ValueError("not an OpenPGP key of version 4")
            hashed = b"\x99" + len(body).to_bytes(2, "big") + body
            found.append(hashlib.sha1(hashed, usedforsecurity=False).hexdigest().upper())
    if not found:
        raise ValueError("not an OpenPGP key")
    return found


def fingerprints_in(path: Path) -> list[str]:
    """Return the key fingerprints in a file, or an empty list if the file is missing or contains no key."""
    try:
        return fingerprints(path.read_bytes())
    except (OSError, ValueError):
        return []
