"""Look up a role's packages in the lock: which versions it can install, and which files a host still needs."""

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
    """Return the packages that the lock file lists for `role` and for the roles that come before it in `roles`.

    The earlier roles are included because the versions of the debugging tools must match the CUDA Toolkit.
    """
    rows = (row for name in roles[: roles.index(role) + 1] for row in locked_packages(build, name))
    return [Offer(row["name"], row["version"], row["nvidia"]) for row in rows]


def files_to_install(
    build: Build, role: str, installed: Collection[str], reinstall: Collection[str]
) -> list[Download]:
    """Return the files that the host still needs.

    `installed` has one string, "NAME VERSION", for each package that is installed on the host.
    """
    return [
        Download(row["url"], row["sha256"], row["size"])
        for row in locked_packages(build, role)
        if f"{row['name']} {row['version']}" not in installed or row["name"] in reinstall
    ]


def rpm_index(files: Sequence[Path], scratch: Path) -> list[Path]:
    """Make the repository index that dnf needs. Few hosts have createrepo_c, so the controller runs it."""
    program = shutil.which("createrepo_c")
    if program is None:
        raise UserError(
            "To install locked rpms, the controller needs createrepo_c. Run: pip install createrepo_c"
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
