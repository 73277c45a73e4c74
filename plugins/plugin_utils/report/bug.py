"""Build the zip archive for a bug report.

The archive has the data that a maintainer needs to run the checks again for a failed host. The unpacked archive is a
normal report folder.
"""

import importlib.metadata
import io
import json
import platform
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...module_utils import formats
from ..core.errors import UserError
from ..core.redaction import scrub
from ..stored.files import read_json
from ..stored.report import Failure
from ..stored.survey import in_newest_format
from .closing import needs_attention
from .files import load_report
from .store import file_name, saved_failures


def _versions(debuglab_version: str) -> dict[str, str]:
    versions = {
        "debuglab": debuglab_version,
        "python": platform.python_version(),
        "controller": platform.platform(),
    }
    for name in ("ansible-core", "ansible", "pywinrm"):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _host_files(reports: Path, name: str, failure_file: Path | None) -> Iterator[tuple[str, Any]]:
    """Yield the name and content of each file to archive for this host.

    Surveys (the data collected from hosts) are converted to the newest format, because the older format contains the
    full text of files from the host.
    """
    file = file_name(name)
    if (reports / "surveys" / file).exists():
        yield f"surveys/{file}", in_newest_format(read_json(reports / "surveys" / file, formats.SURVEY))
    if failure_file:
        failure = read_json(failure_file, formats.RUN_FILE, Failure, "a valid failure record")
        if before := failure.pop("survey_before", None):
            yield f"before/surveys/{file}", in_newest_format(before)
        for number, (path, text) in enumerate(failure.pop("logs", {}).items(), 1):
            log = re.sub(r"[^\w.-]", "_", re.split(r"[\\/]", path)[-1])
            yield f"logs/{file.removesuffix('.json')}.{number}.{log}", text
        yield f"failures/{file}", failure


def bug_archive(place: Path, version: str) -> tuple[bytes, list[str]]:
    """Return the zip archive and the names of the files in it.

    The archive includes the hosts that have a problem, or all hosts if none has a problem.
    """
    if not place.is_dir():
        raise UserError(
            f"{place} is neither a report folder nor the folder of one run inside a report folder"
        )
    is_run = place.resolve().parent.name == "runs"
    reports = place.resolve().parents[1] if is_run else place
    report, failures = load_report(place), saved_failures(place if is_run else reports)
    with_problems = {
        name: entry
        for name, entry in report["hosts"].items()
        if name in failures or entry["verdict"] == "blocked" or needs_attention(entry)
    }
    hosts = with_problems or report["hosts"]
    files: dict[str, Any] = {"versions.json": _versions(version), "report.json": {**report, "hosts": hosts}}
    for name in hosts:
        files.update(_host_files(reports, name, failures.get(name)))
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            text = scrub(content) if isinstance(content, str) else json.dumps(scrub(content), indent=1)
            archive.writestr(name, text.encode(errors="backslashreplace"))
    return data.getvalue(), list(files)
