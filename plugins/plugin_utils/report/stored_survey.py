"""Remove data from a survey (the facts collected from a host) before it is stored.

debuglab needs the removed data only to change a host, and not to run the checks.
"""

import re
from contextlib import suppress
from typing import Any

from ..core.desired import Desired
from ..core.host import Host, Unobserved
from ..subjects.repositories import addresses_in_use


def _without_comments(path: str, row: Any) -> Any:
    """Return the data collected about a file, without the text of comments that debuglab did not write.

    debuglab collects a file's full text only because it rewrites shared files, such as dnf's versionlock.list.
    """
    if not (path.endswith((".list", ".nft")) and "text" in row):
        return row
    return {**row, "text": re.sub(r"(?m)^[ \t]*#(?!.*debuglab).*", "#", row["text"])}


def survey_to_store(desired: Desired, host: Host) -> dict[str, Any]:
    survey = dict(host.survey)
    if "files" in survey and host.family == "linux":
        survey["files"] = {path: _without_comments(path, row) for path, row in survey["files"].items()}
    if isinstance(survey.get("repositories"), list):
        # Remove the path from the URLs of repositories that debuglab does not use, because some vendors put a
        # customer's token there.
        in_use = set()
        with suppress(Unobserved):
            in_use = addresses_in_use(desired, host)
        survey["repositories"] = [
            row if row["url"] in in_use else {**row, "url": "/".join(row["url"].split("/")[:3])}
            for row in survey["repositories"]
        ]
    return survey
