"""A role's locked packages, as what is on offer and as the files that a host lacks."""

import shutil
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from ..core.download import Download
from ..core.errors import UserError
from ..platform.linux.packages import Offer
from .lock import Build


def locked_packages(build: Build, role: str) -> list[dict[str, Any]]:
    if role not in build.get("packages", {}):
        raise UserError(f"The lock has no packages for {role}. Run `debuglab lock` again.")
    return list(build["packages"][role])


def locked_offers(build: Build, role: str, roles: Sequence[str]) -> list[Offer]:
    """With those of the `roles` that come before it in the same change: the tools follow the toolkit's release."""
    rows = (row for name in roles[: roles.index(role) + 1] for row in locked_packages(build, name))
    return [Offer(row["name"], row["version"], row["nvidia"]) for row in rows]


def lacking(build: Build, role: str, installed: Collection[str], again: Collection[str]) -> list[Download]:
    """`installed` holds "name version" for each package on the host."""
    return [
        Download(row["url"], row["sha256"], row["size"])
        for row in locked_packages(build, role)
        if f"{row['name']} {row['version']}" not in installed or row["name"] in again
    ]


def rpm_index(files: Sequence[Path], scratch: Path) -> list[Path]:
    """dnf needs an index, and the program that makes one is on few hosts."""
    program = shutil.which("createrepo_c")
    if program is None:
        raise UserError(
            "Installing locked rpms needs createrepo_c on the controller: pip install createrepo_c"
        )
    for file in files:
        (scratch / file.name).symlink_to(file)
    done = subprocess.run(
        [program, "--no-database", "--general-compress-type=gz", scratch],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise UserError(f"createrepo_c failed: {done.stderr.strip()}")
    return sorted(scratch.glob("repodata/*"))
