"""Reports for the tests of history and rendering, made by the real checks from edited surveys."""

from dataclasses import replace
from datetime import UTC, datetime

from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.closing import write_reports
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import Run
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge

from tests.hosts import H100, UUID, desired, host, smi


def with_gpus(indexes, xml=H100):
    """The H100's XML with a copy of its GPU for each index."""
    start, end = xml.index("<gpu id"), xml.index("</gpu>") + len("</gpu>")
    copies = (
        xml[start:end].replace(UUID, f"{UUID[:-1]}{n}").replace("00:06.0", f"0{n}:00.0") for n in indexes
    )
    return xml[:start] + "".join(copies) + xml[end:]


def entry(*edits, day=1, groups=("servers",), gpus=(1,), probes=None, **variables):
    wanted = replace(desired(**{"verify_proof": "never", **variables}), groups=groups)
    surveyed = host(**{"nvidia_smi": smi(*edits, xml=with_gpus(gpus)), **(probes or {})})
    surveyed.time = datetime(2026, 12, day, tzinfo=UTC)
    return entry_of(wanted, surveyed, judge(wanted, surveyed).findings)


def settings_of(inventory="my lab", **changes):
    return {
        "purpose": "audit",
        "inventory": inventory,
        "rerun": {"options": ["-i", inventory]},
        "overrides": [],
        **changes,
    }


def audited(reports, entries, keep=30, left_out=(), inventory="my lab", **settings):
    """The report of one more run in this folder. A host whose entry is None did not answer."""
    run = Run.open(reports, [*entries, *left_out])
    for name, saved in entries.items():
        if saved:
            run.save_entry(name, {"address": None, **saved})
    report = write_reports(run, settings_of(inventory, **settings), entries, lambda name: None, final=True)
    run.close(keep)
    return report


def problems(report, name):
    return {
        finding["id"]: finding for finding in report["hosts"][name]["findings"] if finding["status"] != "ok"
    }
