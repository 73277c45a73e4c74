"""The kernel's packet rules as they are loaded, and as the next boot will load them."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path
from typing import Any

from ..marks import MARK
from ..process import search_path
from .context import Context
from .files import text_of

_IPTABLES = {"ip": "iptables", "ip6": "ip6tables"}
_IPTABLES_TABLES = ("raw", "mangle", "nat", "filter", "security")
# What each distribution's service loads at boot: Debian's file first, then Red Hat's.
_NFTABLES_FILES = ("/etc/nftables.conf", "/etc/sysconfig/nftables.conf")
_IPTABLES_FILES = (
    ("ip", "netfilter-persistent", "/etc/iptables/rules.v4"),
    ("ip6", "netfilter-persistent", "/etc/iptables/rules.v6"),
    ("ip", "iptables", "/etc/sysconfig/iptables"),
    ("ip6", "ip6tables", "/etc/sysconfig/ip6tables"),
)
# Past these, a set, the routes or a table stay on the host, and what depends on them is unknown.
_MOST_ELEMENTS, _MOST_ROUTES, _MOST_RULES = 1000, 2000, 20000
# Other people's comments stay on the host.
_FREE_TEXT = re.compile(r'(--comment|--log-prefix) (?:"(?:[^"\\]|\\.)*"|\S+)')
_TRY_RULES = 'printf %s "$1" | nft --file - && nft --terse list ruleset && nft --json list ruleset'


def has(program: str) -> bool:
    return shutil.which(program, path=search_path()) is not None


def loaded(context: Context) -> dict[str, Any]:
    # The whole rule set takes seconds to list where Kubernetes has filled iptables' tables.
    is_whole = not has("iptables-nft-save")
    listing = (
        context.output("nft", "--terse", "list", "ruleset" if is_whole else "tables") if has("nft") else None
    )
    tables = None if listing is None else re.findall(r"(?m)^table (\w+) (\S+)", listing)
    found: dict[str, Any] = {"nft": [], "dormant": [], "iptables": []}
    # nft does not show all of a rule that iptables made, so iptables lists those.
    of_iptables = set()
    for family, program in _IPTABLES.items():
        if text_of(Path(f"/proc/net/{family}_tables_names")).strip():
            legacy = f"{program}-legacy-save" if has(f"{program}-legacy-save") else f"{program}-save"
            found["iptables"].append(_iptables(family, context.output(legacy)))
        in_use = tables is None or any((family, name) in tables for name in _IPTABLES_TABLES)
        if in_use and has(f"{program}-nft-save"):
            text = context.output(f"{program}-nft-save")
            found["iptables"].append(_iptables(family, text))
            of_iptables |= {(family, name) for name in re.findall(r"(?m)^\*(\w+)", text)}
    for table in tables or ():
        if table in of_iptables or table[0] in ("arp", "bridge"):
            continue
        # The JSON of nft 1.0.6 has garbage in place of a table's flag.
        flags = listing if is_whole else context.output("nft", "--terse", "list", "table", *table)
        if " ".join(table) in _dormant(flags or ""):
            found["dormant"].append(" ".join(table))
        else:
            found["nft"] += _entries(context.output("nft", "--json", "list", "table", *table))
    return found


def saved(context: Context) -> dict[str, Any]:
    """`files` are those that an enabled service loads. With `complaint`, nftables' could not be tried."""
    found: dict[str, Any] = {"files": [], "nft": [], "dormant": [], "iptables": []}
    for family, service, file in _IPTABLES_FILES:
        if _is_enabled(service) and (text := text_of(Path(file))):
            found["files"].append(file)
            found["iptables"].append(_iptables(family, text))
    files = [file for file in _NFTABLES_FILES if Path(file).exists()]
    if not (files and has("nft") and _is_enabled("nftables")):
        return found
    found["files"].append(files[0])
    # nft reads the file in an empty network namespace, where an interface can only be known by its name.
    rules = re.sub(
        r"\b([io]if)(?= +(?:!= +)?[\"{$\w])(?! +(?:missing|exists|oif)\b)", r"\1name", text_of(Path(files[0]))
    )
    for unshare in (["--net"], ["--user", "--map-root-user", "--net"]):
        rc, output = context.run("unshare", *unshare, "sh", "-c", _TRY_RULES, "sh", rules)
        if rc == 0:
            return {**found, "nft": _entries(output), "dormant": _dormant(output)}
    return {**found, "complaint": output.strip().partition("\n")[0][:200] or "no answer"}


def routes(context: Context) -> list[dict[str, str]] | None:
    """They tell the host's own addresses, and the interface by which another machine's packets come."""
    rc, output = context.run("ip", "-json", "route", "show", "table", "all")
    if rc != 0 or len(rows := json.loads(output or "[]")) > _MOST_ROUTES:
        return None
    return [
        {
            # Only a route of IPv6 has a preference.
            "to": row["dst"].replace("default", "::/0" if "pref" in row else "0.0.0.0/0"),
            "device": row.get("dev", ""),
            "type": row.get("type", "unicast"),
        }
        for row in rows
        if row.get("type", "unicast") in ("unicast", "local")
    ]


def _is_enabled(service: str) -> bool:
    units = Path("/etc/systemd/system")
    is_masked = (units / f"{service}.service").resolve() == Path("/dev/null")
    return not is_masked and any(units.glob(f"*.wants/{service}.service"))


def _dormant(listing: str) -> list[str]:
    return re.findall(r"(?m)^table (\w+ \S+) \{.*\n(?:\s*comment .*\n)?\s*flags [\w,]*dormant", listing)


def _entries(output: str) -> list[dict[str, Any]]:
    # Warnings, such as the one about tables that iptables made, come before it.
    listing, __ = json.JSONDecoder().raw_decode(output[output.index('{"nftables"') :])
    entries = [entry for entry in listing["nftables"] if entry.keys() & {"chain", "rule", "set", "map"}]
    if len(entries) > _MOST_RULES:
        raise ValueError(f"a table has more than {_MOST_RULES} rules")
    for entry in entries:
        for part in entry.values():
            if part.get("comment") != MARK:
                part.pop("comment", None)
        if len((named := entry.get("set") or entry.get("map") or {}).get("elem", ())) > _MOST_ELEMENTS:
            named["elem"] = None
    return entries


def _iptables(family: str, text: str) -> dict[str, Any]:
    # Kubernetes has chains like these for every service and pod. A jump to one is unknown.
    lines = re.findall(r"(?m)^(?:\[\d+:\d+\] )?(?!(?::|-A )KUBE-S(?:VC|EP)-)([*:-].*)", text)
    if len(lines) > _MOST_RULES:
        raise ValueError(f"iptables has more than {_MOST_RULES} rules")
    return {"family": family, "lines": [_FREE_TEXT.sub(r"\1 text", line) for line in lines]}
