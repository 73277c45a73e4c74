"""report.html: one page that needs nothing else. Hosts' text reaches it as JSON, and is only ever set as text."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment

from ..core.remedy import split_limit
from .entry import Entry, waiver_notes
from .terminal import gpu_summary

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("model.js", "cards.js", "grid.js", "view.js")
_LOGS = {"build_log": "The new driver's build log", "kernel_log": "The kernel's log under the new driver"}


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")


def _age(entry: Entry, now: str) -> str:
    """Of a state that an earlier run left."""
    if not entry.get("from_earlier_run"):
        return ""
    minutes = (
        max(int((datetime.fromisoformat(now) - datetime.fromisoformat(entry["time"])).total_seconds()), 0)
        // 60
    )
    return (
        f"{minutes // 1440} days"
        if minutes >= 2880
        else f"{minutes // 60} h"
        if minutes >= 120
        else f"{minutes} min"
    )


def _notes(entry: Entry) -> Iterator[tuple[str, str, str]]:
    """What there is to say beside the findings: its kind, its text, and the check that it is about."""
    if entry.get("from_earlier_run"):
        yield "skipped", "by this run, so the last state is shown", ""
    # What --check foresaw in an earlier run may have been done since.
    elif plan := entry.get("plan"):
        if plan.get("refused"):
            yield "planned", "nothing, since the change is refused", ""
        elif steps := [*plan.get("changes", plan["roles"]), *(["a reboot"] if plan["reboot"] else [])]:
            yield "planned", "; ".join(steps) + (f" (batch {plan['batch']})" if plan.get("batch") else ""), ""
        if plan["deferred"]:
            yield "deferred", plan["deferred"], ""
    if rollback := entry.get("rollback"):
        result = "which works" if rollback["works"] else "which does not work either"
        yield "rollback", f"to the state before the change, with driver {rollback['to']}, {result}", ""
    for device, tested in entry.get("acceptance", {}).items():
        if tested["outcome"] == "not tried":
            yield "untested", f"no kernel was run on {device}: {tested['detail']}", ""
    yield from (("fixed", id, id) for id in dict.fromkeys(finding["id"] for finding in entry["mended"]))
    yield from (("changed", change, "") for change in entry["changes"])
    for kind, what, terms in waiver_notes(entry):
        if kind != "waived":  # its finding says so
            yield kind, f"{what}, {terms}", what.removeprefix("the waiver of ").split()[0]


def _page_data(report: Mapping[str, Any]) -> dict[str, Any]:
    """Most findings are the same on most hosts, so each is stored once and hosts hold its number."""
    numbers: dict[tuple[Any, ...], int] = {}
    hosts = []
    for name, entry in report["hosts"].items():
        own = []
        for finding in entry["findings"]:
            waiver = finding.get("waiver")
            shared = (
                *(finding[key] for key in ("id", "status", "expected", "found", "why")),
                *split_limit(finding["remedy"]),
                f"{waiver['reason']} (until {waiver['until']})" if waiver else "",
                _minute(finding.get("since", "")),
                finding.get("new", False),
            )
            own.append(numbers.setdefault(shared, len(numbers)))
        hosts.append(
            {
                **{key: entry[key] for key in ("verdict", "system", "driver", "toolkit", "groups")},
                "name": name,
                "gpus": gpu_summary(entry),
                "time": _minute(entry["time"]),
                "age": _age(entry, report["time"]),
                "notes": [{"kind": kind, "text": text, "check": id} for kind, text, id in _notes(entry)],
                "logs": [
                    (title, log)
                    for key, title in _LOGS.items()
                    if (log := entry.get("rollback", {}).get(key))
                ],
                "findings": own,
            }
        )
    return {"hosts": hosts, "findings": list(numbers)}


def render_html(report: Mapping[str, Any]) -> str:
    page, style, *scripts = (
        (_PAGE / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", *_SCRIPTS)
    )
    script = "".join(scripts)
    return (
        Environment(autoescape=True)
        .from_string(page)
        .render(
            report=report,
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            data=json.dumps(_page_data(report), separators=(",", ":")).replace("<", r"\u003c"),
        )
    )
