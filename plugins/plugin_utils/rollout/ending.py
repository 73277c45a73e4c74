"""Build the findings and report keys for a host when the rollout has finished with that host."""

from dataclasses import asdict
from typing import Any

from ..core.check import blocked
from ..core.finding import Finding, Kind, shorten_output
from ..subjects.run.checks import LEFT_DRAINED, ROLLED_BACK, WORSE
from . import verdict
from .batches import Stage
from .claim import Change, Restoring
from .situation import Situation
from .state import HostState

_WORKS = "a host on which CUDA is confirmed to work"


def left_out(found: str) -> Finding:
    return LEFT_DRAINED.complete(blocked("a node in service", shorten_output(found)))


def left_unfinished(change: Change) -> list[Finding]:
    """Return the audit's findings about a change that an earlier run recorded on the host and did not close."""
    if change.owes_hook:
        return [left_out("the hook after_change has not run since the host's last change")]
    if change.has_begun and change.needs_kernel and not change.is_left_to_user:
        why = "The run was interrupted, or the host failed its test. provision.yml tests the host again."
        return [WORSE.complete(blocked(_WORKS, "the host was not accepted after its last change", why=why))]
    return []


def host_findings(now: Situation, state: HostState) -> list[Finding]:
    """Return the findings of the host's checks. If the rollout stopped first, the host's jobs were not the obstacle."""
    was_halted = any(finding.kind is Kind.HALTED for finding in state.findings)
    return [finding for finding in now.now.findings if not (was_halted and finding.kind is Kind.BUSY)]


def run_findings(now: Situation, state: HostState) -> list[Finding]:
    findings = list(state.findings)
    if (reasons := verdict.why_not_accepted(now, state)) and verdict.outcome(now, state) == Stage.WORSE:
        findings.append(WORSE.complete(blocked(_WORKS, shorten_output("; ".join(reasons)))))
    if state.restoring:
        findings.append(
            ROLLED_BACK.complete(
                blocked(
                    "a change that passes the tests",
                    shorten_output(_describe_rollback(now, state, state.restoring)),
                )
            )
        )
    if state.node.failure:
        remedy = (
            "Fix the failure that the scheduler recorded for the node, and then resume the node yourself."
        )
        why = "The scheduler recorded a failure while the node was drained, so it was not resumed."
        findings.append(LEFT_DRAINED.complete(blocked("a node in service", state.node.failure, remedy, why)))
    elif state.node.is_ours and state.node.last and not verdict.awaits_manual_reboot(now, state):
        findings.append(left_out(f"it stays drained: {state.node.last.reason}"))
    return findings


def _is_restored(now: Situation, state: HostState) -> bool:
    is_undone = (
        state.restoring and state.restoring.undone_in_boot and not verdict.restore_awaits_reboot(now, state)
    )
    return bool(is_undone and not state.not_restored and not verdict.why_not_accepted(now, state))


def _describe_rollback(now: Situation, state: HostState, restoring: Restoring) -> str:
    old, new = now.baseline.driver, restoring.driver
    news = [f"kernel {restoring.kernel}"] * bool(restoring.kernel) + [f"driver {new}"] * (new != old)
    subject = f"The change to {' and '.join(news)}" if news else "The change"
    works = f"Driver {old} works{f' on kernel {now.kernel}' * bool(restoring.kernel)}."
    if not restoring.undone_in_boot:
        progress = "still has to be undone"
    else:
        progress = "was undone only in part" if state.not_restored else "was undone"
    if state.not_restored:
        result = "The next run tries again."
    else:
        result = works if _is_restored(now, state) else "The host does not work yet."
    parts = [f"{subject} {progress}: {restoring.why}.", result]
    parts += [f"Not put back: {failure}" for failure in state.not_restored]
    if news and not restoring.is_interrupted:
        # A build that succeeded has a log too, and its last line says nothing about the failure.
        errors = [line for line in state.logs.get("build_log", "").splitlines() if "error" in line.lower()]
        last_lines = (*errors[:1], *state.logs.get("kernel_log", "").strip().splitlines()[-1:])
        parts += [f"Logged: {line}" for line in last_lines]
    return " ".join(parts)


def report_keys(now: Situation, state: HostState) -> dict[str, Any]:
    """Return the `rollback` and `acceptance` keys for the host's entry in report.json."""
    keys: dict[str, Any] = {}
    if state.restoring:
        versions = {"from": state.restoring.driver, "to": now.baseline.driver or "no driver"}
        logs = {"build_log": "", "kernel_log": "", **state.logs}
        keys["rollback"] = {**versions, "works": _is_restored(now, state), **logs}
    if state.test:
        keys["acceptance"] = {device: asdict(result) for device, result in state.test.results.items()}
    return keys
