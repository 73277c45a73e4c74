"""Finds the boot configuration that affects the GPUs, and whether it has changed since the last boot.

The content of the boot configuration files is never sent to the controller.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..packages.system import uses_rpm
from . import modprobe
from .boot_scripts import gpu_boot_files
from .context import Context
from .files import text_of
from .kernel import boot_time, changed_since

_GPU_OPTION = re.compile(
    r"nvidia|nouveau|nova|vfio|pci[-_]stub|iommu|^pcie?[=_]|sig_enforce|^lockdown=|^ibt="
)
# Each entry has a file glob and a regular expression that finds kernel command lines in the file. The first group is
# the kernel image, if the file names it. The second group is the command line.
_COMMAND_LINES = (
    ("etc/default/grub", r"(?m)^()GRUB_CMDLINE_LINUX\w*\+?=(.*)"),
    ("etc/default/grub.d/*.cfg", r"(?m)^()GRUB_CMDLINE_LINUX\w*\+?=(.*)"),
    ("etc/kernel/cmdline", r"(?m)^()([^#\n].*)"),
    ("boot/grub*/grubenv", r"(?m)^()kernelopts=(.*)"),
    ("boot/grub*/grub.cfg", r"(?m)^\s*linux(?:16|efi)?\s+(\S+)(.*)"),
    ("boot/loader/entries/*.conf", r"(?m)^linux\s+(\S+)(?:.*\n)+?options\s(.*)"),
)


def _words(line: str) -> list[str]:
    return [word for word in re.findall(r"[^\s\"']+", line.partition(" #")[0]) if _GPU_OPTION.search(word)]


def _command_lines(since: float) -> list[dict[str, Any]]:
    found = []
    for pattern, line in _COMMAND_LINES:
        for file in sorted(Path("/").glob(pattern)):
            try:
                lines = re.findall(line, text_of(file))
            except PermissionError:
                continue
            found += [
                {
                    "file": str(file),
                    "changed": changed_since(since, file),
                    "image": image,
                    "words": _words(text),
                    "has_variable": "$kernelopts" in text,
                }
                for image, text in lines
            ]
    return found


def is_unchanged_package_file(context: Context, file: str) -> bool:
    """Return True if a package installed the file and nobody has edited it.

    The package's maintainer has tested such a file, so a normal update is not reported as a risk for the next boot.
    """
    # The package database may list the file with or without /usr, or under its resolved path.
    names = sorted({file, file.replace("/usr/", "/", 1), str(Path(file).resolve())})
    if uses_rpm():
        owners = re.findall(
            r"(?m)^owner (\S+)", context.run("rpm", "-qf", "--qf", "owner %{NAME}\n", *names).output
        )
        verify = ["rpm", "--verify", "--nodeps", "--noscripts", "--nomtime", *owners]
    else:
        owners = re.findall(r"(?m)^([\w.+:-]+): /", context.run("dpkg-query", "--search", *names).output)
        verify = ["dpkg", "--verify", *owners]
    if not owners:
        return False
    rc, differences = context.run(*verify)
    return rc in (0, 1) and not set(names) & set(re.findall(r"(?m) (/.*?)(?: \(.*\))?$", differences))


def changes(context: Context) -> dict[str, Any]:
    since = boot_time()
    # If several units or scripts use the same file, keep the entry that is marked as changed.
    files = {row["file"]: row for row in sorted(gpu_boot_files(since), key=lambda row: row["changed"])}
    for file in {line["file"] for line in modprobe.modprobe_lines()}:
        files[file] = {"file": file, "role": "modprobe", "changed": changed_since(since, Path(file))}
    for file, row in files.items():
        is_managed = Path(file).name.startswith("debuglab-")
        row["as_packaged"] = row["changed"] and not is_managed and is_unchanged_package_file(context, file)
    folders = [folder for folder in map(Path, modprobe.FOLDERS) if folder.exists()]
    return {
        "files": [files[file] for file in sorted(files)],
        "changed_modprobe_folders": [str(folder) for folder in folders if changed_since(since, folder)],
        "running_words": _words(text_of(Path("/proc/cmdline"))),
        "command_lines": _command_lines(since),
    }
