"""What a run reads in order to change a host, and that no later judgement needs. It is not stored."""

import re
from contextlib import suppress
from typing import Any

from ..core.desired import Desired
from ..core.host import Host, Unobserved
from ..subjects.repositories import addresses_in_use


def _without_comments(path: str, row: Any) -> Any:
    """We write back a file that we share with others, such as dnf's list of locks."""
    if not (path.endswith((".list", ".nft")) and "text" in row):
        return row
    return {**row, "text": re.sub(r"(?m)^[ \t]*#(?!.*debuglab).*", "#", row["text"])}


def survey_to_store(desired: Desired, host: Host) -> dict[str, Any]:
    survey = dict(host.survey)
    if "files" in survey and host.family == "linux":
        survey["files"] = {path: _without_comments(path, row) for path, row in survey["files"].items()}
    if isinstance(survey.get("repositories"), list):
        # Some vendors put a customer's token into a repository's path.
        in_use = set()
        with suppress(Unobserved):
            in_use = addresses_in_use(desired, host)
        survey["repositories"] = [
            row if row["url"] in in_use else {**row, "url": "/".join(row["url"].split("/")[:3])}
            for row in survey["repositories"]
        ]
    return survey
