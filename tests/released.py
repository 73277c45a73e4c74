"""The code that users already have, from git's history."""

import subprocess

from tests.playbooks import ROOT

RELEASES = ("867cd43", "e2e356b")


def released_checkout(folder, commit=RELEASES[0]):
    """Whether the folder could be filled. A shallow clone lacks the commit."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode == 0:
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return archive.returncode == 0
