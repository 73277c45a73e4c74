"""Describe the mirror that a host gets NVIDIA's packages from as an inventory variable."""

from contextlib import suppress

from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...core.subject import Variables
from ...core.tables import load_table
from .origin import MIRROR_URL, nvidia_repositories


def on_linux(desired: Desired, host: Host, found: Variables) -> Variables:
    with suppress(Unobserved):
        # Each address ends in two folders, such as /ubuntu2404/x86_64.
        mirrors = {entry.url.rsplit("/", 2)[0] for entry in nvidia_repositories(host)}
        mirrors -= {load_table("linux_systems")["repositories"].rstrip("/")}
        if (
            len(mirrors) == 1
            and not desired["debuglab_nvidia_mirror"]
            and MIRROR_URL.fullmatch(url := mirrors.pop())
        ):
            return {"debuglab_nvidia_mirror": url}
    return {}
