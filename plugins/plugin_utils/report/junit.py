"""Render the report as JUnit XML for CI, with a test suite for each host and a test case for each finding."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from xml.sax.saxutils import quoteattr

from ..core.finding import Status
from ..subjects.run.checks import REACHABLE
from .entry import Entry
from .text import plain


@lru_cache(maxsize=4096)
def _attribute(text: str) -> str:
    return quoteattr(plain(text))


def _outcome(finding: Mapping[str, Any]) -> str:
    if finding["status"] == Status.OK:
        return "passed"
    if finding["id"] == REACHABLE.id:
        return "error"
    is_unknown = finding["status"] == Status.UNKNOWN and not finding.get("doubt")
    return "skipped" if is_unknown or "waiver" in finding else "failure"


def _suite(name: str, entry: Entry) -> str:
    cases, outcomes, seen = [], Counter[str](), Counter[str]()
    for finding in entry["findings"]:
        outcome = _outcome(finding)
        outcomes[outcome] += 1
        seen[finding["id"]] += 1
        # CI servers identify a test case by its name, so each name must be unique.
        case = finding["id"] + (f" ({seen[finding['id']]})" if seen[finding["id"]] > 1 else "")
        detail = ""
        if outcome != "passed":
            waiver = finding.get("waiver")
            advice = f"Waived until {waiver['until']}: {waiver['reason']}" if waiver else finding["remedy"]
            message = f"{finding['status']}: expected {finding['expected']}; found {finding['found']}."
            detail = f"<{outcome} message={_attribute(' '.join((message, finding['why'], advice)))}/>"
        cases.append(f"<testcase classname={_attribute(name)} name={_attribute(case)}>{detail}</testcase>\n")
    counts = f'failures="{outcomes["failure"]}" errors="{outcomes["error"]}" skipped="{outcomes["skipped"]}"'
    return (
        f'<testsuite name={_attribute(name)} tests="{len(cases)}" {counts}>\n{"".join(cases)}</testsuite>\n'
    )


def render_junit(report: Mapping[str, Any]) -> str:
    suites = "".join(_suite(name, entry) for name, entry in report["hosts"].items())
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="debuglab">\n{suites}</testsuites>\n'
