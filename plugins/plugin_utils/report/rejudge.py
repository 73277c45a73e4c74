"""Judge saved surveys again, with today's checks and tables, without touching a host."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from ..core.errors import UserError
from ..subjects.registry import judge
from .entry import Entry, entry_of
from .files import Report, new_report
from .history import compare_with_peers
from .store import load_survey_with_rerun, surveyed_hosts


def judge_saved_survey(reports: Path, name: str) -> Entry:
    desired, host, rerun = load_survey_with_rerun(reports, name)
    try:
        entry = entry_of(desired, host, judge(desired, host).findings)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # Parts of a survey are parsed only as far as a check looks into them.
        raise UserError(
            f"The saved survey of {name} in {reports} is damaged. Audit that host again."
        ) from error
    rerun.aim_commands(name, entry)
    return entry


def judge_saved_surveys(reports: Path) -> Report:
    names = surveyed_hosts(reports)
    if not names:
        raise UserError(f"{reports} holds no surveys")
    with ProcessPoolExecutor() as pool:
        hosts = dict(
            zip(names, pool.map(partial(judge_saved_survey, reports), names, chunksize=50), strict=True)
        )
    compare_with_peers(hosts)
    return new_report("audit", hosts)
