"""report.html: one page that needs nothing else. Hosts' text reaches it as JSON, and is only ever set as text."""

import base64
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment

from ..model.remedy import split_limit
from .terminal import gpu_summary

_PAGE = Path(__file__).with_name("page")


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
                finding.get("since", "")[:16].replace("T", " "),
                finding.get("new", False),
            )
            own.append(numbers.setdefault(shared, len(numbers)))
        facts = {
            key: entry[key]
            for key in ("verdict", "system", "driver", "toolkit", "groups", "changes", "mended")
        }
        expired = [waiver for waiver in entry["waivers"] if waiver["expired"]]
        hosts.append({"name": name, "gpus": gpu_summary(entry), **facts, "expired": expired, "findings": own})
    return {"hosts": hosts, "findings": list(numbers)}


def render_html(report: Mapping[str, Any]) -> str:
    page, script, style = (
        (_PAGE / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "js", "css")
    )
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
