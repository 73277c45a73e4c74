"""Simulate how a host's nftables and iptables rules handle the packets that open a TCP connection."""

from .ruleset import BaseChain, Routes, Table, read_tables
from .walk import Reach, TraceResult, reach

__all__ = ["BaseChain", "Reach", "Routes", "Table", "TraceResult", "reach", "read_tables"]
