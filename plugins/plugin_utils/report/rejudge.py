"""Run the current checks again on saved surveys (data collected from hosts), without connecting to any host."""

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
        # Some parts of a survey are parsed only when a check reads them, so damage can first appear here.
        raise UserError(
            f"The saved survey (the collected data) of {name} in {reports} is damaged. Audit that host again."
        ) from error
    rerun.complete_commands(name, entry)
    return entry


def judge_saved_surveys(reports: Path) -> Report:
    names = surveyed_hosts(reports)
    if not names:
        raise UserError(
            f"{reports} contains no saved surveys (data collected from hosts). Run audit.yml first."
        )
    with ProcessPoolExecutor() as pool:
        hosts = dict(
            zip(names, pool.map(partial(judge_saved_survey, reports), names, chunksize=50), strict=True)
        )
    compare_with_peers(hosts)
    return new_report("audit", hosts)
