"""Read and write the lock file, which lists the exact versions and checksums that hosts are built from.

Hosts that need the same files share one entry in `builds`. Every build has `platform`, `driver` and `toolkit`.
A build may also have `glibc`, `conda`, `packages` (by role), `signing_key` and `installers` (by variable prefix).
`hosts` has the facts that wiped.py needs, and `failed_hosts` names the hosts that could not be locked.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils import formats
from ..core.desired import Desired
from ..core.download import Download
from ..core.errors import UserError
from ..core.version import Version
from ..core.writing import write_text
from ..platform.linux.packages import driver_version
from ..stored.files import read_json
from ..stored.lock import LockFile
from .wiped import Facts

Build = dict[str, Any]
Lock = dict[str, Any]

MANIFEST = "manifest.json"
_MAX_SIZE_MIB = 64
_VERSIONS = {"driver": "nvidia_driver", "toolkit": "cuda_toolkit"}


def read_lock(path: Path) -> Lock:
    if not path.is_file():
        raise UserError(
            f"{path} does not exist. Run `debuglab lock` to make a lock, or `debuglab bundle` to make a bundle."
        )
    if path.stat().st_size > _MAX_SIZE_MIB << 20:
        raise UserError(f"{path} is too large: a lock file may have at most {_MAX_SIZE_MIB} MiB.")
    return read_json(path, formats.LOCK, LockFile, "a whole lock")


def write_lock(path: Path, lock: Lock) -> None:
    write_text(path, json.dumps({**lock, "format": formats.LOCK}, indent=1, sort_keys=True) + "\n")


def lock_to_write(desired: Desired) -> Path:
    return Path(desired["debuglab_lock"] or "debuglab.lock").expanduser()


def lock_to_follow(desired: Desired) -> Path | None:
    """Return the path of the lock that a run must use, if any.

    If the run uses an offline bundle, the lock file is the bundle's manifest.json.
    """
    if desired["debuglab_bundle"]:
        return Path(desired["debuglab_bundle"]).expanduser().absolute() / MANIFEST
    return Path(desired["debuglab_lock"]).expanduser().absolute() if desired["debuglab_lock"] else None


def build_for(lock: Lock, name: str, groups: Sequence[str]) -> Build:
    """Return the host's build, which is the lock file's list of versions and files for the host.

    If no build lists the host, use the lock file's only build, or else the only build that lists all of the host's
    inventory groups.
    """
    builds: list[Build] = lock["builds"]
    named = [build for build in builds if name in build["hosts"]]
    alike = [build for build in builds if groups and set(groups) <= set(build["groups"])]
    for candidates in (named, builds, alike):
        if len(candidates) == 1:
            return candidates[0]
    raise UserError(f"The lock has no build for {name}. To add one, run: debuglab lock --limit {name}")


def follow(desired: Desired, build: Build) -> Desired:
    """Return the desired state with the lock's versions and installers filled in."""
    values = dict(desired.values)
    for key, role in _VERSIONS.items():
        if build[key] and desired.wants(role):
            asked, locked = desired.version(f"{role}_version"), Version.parse(build[key])
            if asked and not locked.matches(asked.release if key == "toolkit" else asked):
                raise UserError(
                    f"{role}_version is {asked}, but the lock has {locked}. Run `debuglab lock` again."
                )
            values[f"{role}_version"] = build[key]
    rows = build.get("packages", {}).get("nvidia_driver", ())
    from_nvidia = {row["nvidia"] for row in rows if driver_version(row["name"], row["version"])}
    # A wiped host has no driver left that could show where the driver should come from.
    if from_nvidia == {False} and not desired["nvidia_driver_source"]:
        values["nvidia_driver_source"] = "distribution"
    for prefix, installer in build.get("installers", {}).items():
        values |= {f"{prefix}_installer": installer["url"], f"{prefix}_checksum": installer["sha256"]}
    if desired["debuglab_bundle"]:
        values["debuglab_installer_download"] = "controller"
    return replace(desired, values=values, build=build)


def conda_download(package: Mapping[str, Any], channel_url: str) -> Download:
    """Return the download of a conda package from the channel at `channel_url`.

    The lock file does not store the channel's URL, so that the file contains no password and works with any mirror.
    """
    return Download(f"{channel_url}{package['subdir']}/{package['file']}", package["sha256"], package["size"])


def downloads_of(build: Build, channel_url: str) -> Iterator[Download]:
    if conda := build.get("conda"):
        yield from (
            conda_download(package, channel_url) for package in (conda["installer"], *conda["packages"])
        )
    packages = [package for of_role in build.get("packages", {}).values() for package in of_role]
    for file in (*packages, *build.get("installers", {}).values()):
        yield Download(file["url"], file["sha256"], file["size"])


def merged(lock: Lock, builds: Mapping[str, Build], groups: Mapping[str, Sequence[str]]) -> Lock:
    """Return the lock with new builds for these hosts. The other hosts in the lock file keep their builds."""
    shared: dict[str, Build] = {}
    kept = [
        (name, build, build["groups"])
        for build in lock["builds"]
        for name in build["hosts"]
        if name not in builds
    ]
    for name, build, of_host in sorted(
        [*kept, *((n, b, groups[n]) for n, b in builds.items())], key=lambda row: row[0]
    ):
        content = {key: value for key, value in build.items() if key not in ("hosts", "groups")}
        into = shared.setdefault(json.dumps(content, sort_keys=True), {**content, "hosts": [], "groups": []})
        into["hosts"].append(name)
        into["groups"] = sorted({*into["groups"], *of_host})
    return {**lock, "builds": list(shared.values())}


def with_hosts(lock: Lock, facts: Mapping[str, Facts], failed: Collection[str]) -> Lock:
    """Return a copy of the lock in which `hosts` is updated from `facts`.

    `failed_hosts` in the copy names each host that could not be locked and that no entry in `builds` lists.
    """
    locked = {name for build in lock["builds"] for name in build["hosts"]}
    return {
        **lock,
        "hosts": {**lock.get("hosts", {}), **facts},
        "failed_hosts": sorted({*lock.get("failed_hosts", ()), *failed} - locked),
    }


def _contents(build: Build) -> dict[str, tuple[str, str]]:
    conda = build.get("conda")
    packages = [
        *(conda["packages"] if conda else ()),
        *(p for ps in build.get("packages", {}).values() for p in ps),
    ]
    contents = {package["name"]: (package["version"], package["sha256"]) for package in packages}
    for prefix, file in build.get("installers", {}).items():
        contents[f"{prefix} installer"] = (Download(file["url"], "").name, file["sha256"])
    return contents


def differences(before: Lock, after: Lock) -> list[str]:
    old = {name: build for build in before["builds"] for name in build["hosts"]}
    hosts_by_change: dict[tuple[str, ...], list[str]] = {}
    for build in after["builds"]:
        for name in build["hosts"]:
            if change := _difference(old.get(name), build):
                hosts_by_change.setdefault(change, []).append(name)
    return [line for change, names in hosts_by_change.items() for line in (f"{', '.join(names)}:", *change)]


def _difference(before: Build | None, after: Build) -> tuple[str, ...]:
    new = _contents(after)
    if before is None:
        versions = "".join(f", {key} {after[key]}" for key in _VERSIONS if after[key])
        return (f"  new: {after['platform']}{versions}, {len(new)} files",)
    old, lines = _contents(before), []
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            lines.append(f"  - {name} {old[name][0]}")
        elif name not in old:
            lines.append(f"  + {name} {new[name][0]}")
        elif old[name] != new[name]:
            other = "the same version with another checksum" if old[name][0] == new[name][0] else new[name][0]
            lines.append(f"  ~ {name} {old[name][0]} -> {other}")
    return tuple(lines)
