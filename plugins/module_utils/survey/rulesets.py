"""Reads the nftables and iptables rules that are loaded now, and the rules that the next boot will load."""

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
# The nftables service loads one of these files at boot. The first is Debian's, and the second is Red Hat's.
_NFTABLES_FILES = ("/etc/nftables.conf", "/etc/sysconfig/nftables.conf")
_IPTABLES_FILES = (
    ("ip", "netfilter-persistent", "/etc/iptables/rules.v4"),
    ("ip6", "netfilter-persistent", "/etc/iptables/rules.v6"),
    ("ip", "iptables", "/etc/sysconfig/iptables"),
    ("ip6", "ip6tables", "/etc/sysconfig/ip6tables"),
)
# A set, route list or table above these limits is not sent to the controller. Checks that need it report `unknown`.
_MAX_ELEMENTS, _MAX_ROUTES, _MAX_RULES = 1000, 2000, 20000
# Rule comments and log prefixes are removed, so that other people's text never leaves the host.
_FREE_TEXT = re.compile(r'(--comment|--log-prefix) (?:"(?:[^"\\]|\\.)*"|\S+)')
_TRY_RULES = 'printf %s "$1" | nft --file - && nft --terse list ruleset && nft --json list ruleset'


def has(program: str) -> bool:
    return shutil.which(program, path=search_path()) is not None


def loaded(context: Context) -> dict[str, Any]:
    # If iptables' tables can be read separately, list only the table names. Listing the whole ruleset takes seconds
    # on a Kubernetes node.
    lists_all_rules = not has("iptables-nft-save")
    listing = (
        context.output("nft", "--terse", "list", "ruleset" if lists_all_rules else "tables")
        if has("nft")
        else None
    )
    tables = None if listing is None else re.findall(r"(?m)^table (\w+) (\S+)", listing)
    found: dict[str, Any] = {"nft": [], "dormant": [], "iptables": []}
    # Read the tables that iptables created with iptables-save, because nft shows their rules incompletely.
    iptables_tables = set()
    for family, program in _IPTABLES.items():
        if text_of(Path(f"/proc/net/{family}_tables_names")).strip():
            legacy = f"{program}-legacy-save" if has(f"{program}-legacy-save") else f"{program}-save"
            found["iptables"].append(_iptables(family, context.output(legacy)))
        in_use = tables is None or any((family, name) in tables for name in _IPTABLES_TABLES)
        if in_use and has(f"{program}-nft-save"):
            text = context.output(f"{program}-nft-save")
            found["iptables"].append(_iptables(family, text))
            iptables_tables |= {(family, name) for name in re.findall(r"(?m)^\*(\w+)", text)}
    for table in tables or ():
        if table in iptables_tables or table[0] in ("arp", "bridge"):
            continue
        # Read a table's flags from the text output, because nft 1.0.6 prints garbage for them in JSON.
        flags = listing if lists_all_rules else context.output("nft", "--terse", "list", "table", *table)
        if " ".join(table) in _dormant(flags or ""):
            found["dormant"].append(" ".join(table))
        else:
            found["nft"] += _entries(context.output("nft", "--json", "list", "table", *table))
    return found


def saved(context: Context) -> dict[str, Any]:
    """Return the firewall rules that the next boot will load.

    `files` lists the rule files that an enabled service loads. `complaint` holds nft's error if the nftables file
    could not be loaded for the test.
    """
    found: dict[str, Any] = {"files": [], "nft": [], "dormant": [], "iptables": []}
    for family, service, file in _IPTABLES_FILES:
        if _is_enabled(service) and (text := text_of(Path(file))):
            found["files"].append(file)
            found["iptables"].append(_iptables(family, text))
    files = [file for file in _NFTABLES_FILES if Path(file).exists()]
    if not (files and has("nft") and _is_enabled("nftables")):
        return found
    found["files"].append(files[0])
    # nft loads the file in an empty network namespace, which lacks the host's interfaces. So replace iif and oif with
    # iifname and oifname.
    rules = re.sub(
        r"\b([io]if)(?= +(?:!= +)?[\"{$\w])(?! +(?:missing|exists|oif)\b)", r"\1name", text_of(Path(files[0]))
    )
    for unshare in (["--net"], ["--user", "--map-root-user", "--net"]):
        rc, output = context.run("unshare", *unshare, "sh", "-c", _TRY_RULES, "sh", rules)
        if rc == 0:
            return {**found, "nft": _entries(output), "dormant": _dormant(output)}
    return {**found, "complaint": output.strip().partition("\n")[0][:200] or "no answer"}


def routes(context: Context) -> list[dict[str, str]] | None:
    """Return the host's routes, or None if they can't be read or are too many.

    The routes show the host's own addresses, and the interface on which packets from another machine arrive.
    """
    rc, output = context.run("ip", "-json", "route", "show", "table", "all")
    if rc != 0 or len(rows := json.loads(output or "[]")) > _MAX_ROUTES:
        return None
    return [
        {
            # Only IPv6 routes have a `pref` field.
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
    # Skip the warnings that nft prints before the JSON, such as the warning about tables that iptables created.
    listing, __ = json.JSONDecoder().raw_decode(output[output.index('{"nftables"') :])
    entries = [entry for entry in listing["nftables"] if entry.keys() & {"chain", "rule", "set", "map"}]
    if len(entries) > _MAX_RULES:
        raise ValueError(f"a table has more than {_MAX_RULES} rules")
    for entry in entries:
        for part in entry.values():
            if part.get("comment") != MARK:
                part.pop("comment", None)
        if len((named := entry.get("set") or entry.get("map") or {}).get("elem", ())) > _MAX_ELEMENTS:
            named["elem"] = None
    return entries


def _iptables(family: str, text: str) -> dict[str, Any]:
    # Leave out the KUBE-SVC and KUBE-SEP chains, which Kubernetes creates for every service and pod. The result of a
    # jump to such a chain is then unknown.
    lines = re.findall(r"(?m)^(?:\[\d+:\d+\] )?(?!(?::|-A )KUBE-S(?:VC|EP)-)([*:-].*)", text)
    if len(lines) > _MAX_RULES:
        raise ValueError(f"iptables has more than {_MAX_RULES} rules")
    return {"family": family, "lines": [_FREE_TEXT.sub(r"\1 text", line) for line in lines]}
