"""Describe the machine to debug on (the target), from the facts that an earlier run saved about it (its survey)."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host, Unobserved
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.windows.programs import VisualStudios
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.text import age_in_words

from .architectures import number_of
from .diagnosis import Examination
from .target import Target, TargetGpu


def surveyed_target(name: str, host: Host) -> Target:
    target = Target(name, host.family == "windows", remote=True)
    try:
        known = [(gpu.name, gpu.generation) for gpu in host.gpus]
        target.gpus = list(dict.fromkeys(TargetGpu(n, number_of(g.capability)) for n, g in known if g))
        target.newest_cuda = host.smi.cuda_version
        if not target.gpus:
            target.unknown_reason = (
                f"{known[0][0]} is a GPU model that debuglab does not know" if known else "it has no GPU"
            )
    except Unobserved as reason:
        target.unknown_reason = str(reason)
    with suppress(Unobserved):
        target.toolsets = [toolset for one in host.read(VisualStudios).instances for toolset in one.toolsets]
    return target


def note_age(examination: Examination, name: str, host: Host) -> None:
    age = max(datetime.now(UTC) - host.time, timedelta())
    examination.details |= {
        "surveyed_at": host.time.isoformat(),
        "survey_age_seconds": int(age.total_seconds()),
    }
    address = host.survey.get("link", {}).get("address", name)
    examination.notes.append(
        f"This result describes {name}{f' ({address})' * (address != name)} as surveyed {age_in_words(age)} ago, "
        f"at {host.time:%Y-%m-%d %H:%M} UTC. To get the host's current state, run audit.yml for that host first."
    )
