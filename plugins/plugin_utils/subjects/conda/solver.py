"""Resolve the conda packages for a host, with their dependencies. This code runs on the Ansible controller."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.downloads import CONNECT_SECONDS, Downloader, explain_failure
from ...core.errors import UserError
from ...core.redaction import redact
from ...core.version import Version
from ..versions import toolkit_releases
from .request import SUBDIRS

# These libraries may be missing, because ansible-galaxy does not install Python packages.
try:
    import rattler
    import requests
    from rattler.exceptions import GatewayError, SolverError
    from rattler.package import BuildString
except ImportError:
    HAS_LIBRARIES = False
else:
    HAS_LIBRARIES = True

_INDEX_SECONDS = 600
# The host unpacks micromamba with Python's standard library, which reads .tar.bz2 files but not .conda files.
_INSTALLER = "micromamba >=2,<3"


def channel_url(channel: str) -> str:
    if not HAS_LIBRARIES:
        raise UserError(
            "To install a toolkit from conda, first run this on the controller: pip install py-rattler requests"
        )
    return str(rattler.Channel(channel).base_url)


def solve(
    channel: str,
    packages: Sequence[str],
    releases: Sequence[str],
    platform: Mapping[str, str],
    downloader: Downloader,
) -> dict[str, Any]:
    """Return the resolved package list for the first of `releases` for which the channel has all the packages."""
    _require_reachable(channel, downloader)
    # rattler reads the proxy and the CA file only from the environment. Changing os.environ is safe, because each
    # Ansible task runs in its own process.
    if downloader.proxy:
        os.environ.update(HTTPS_PROXY=downloader.proxy, HTTP_PROXY=downloader.proxy, NO_PROXY="")
    if downloader.ca_file:
        os.environ["SSL_CERT_FILE"] = downloader.ca_file
    try:
        solving = _Solver(channel, platform, downloader).solve_first_release(packages, releases)
        return asyncio.run(asyncio.wait_for(solving, _INDEX_SECONDS))
    except (GatewayError, TimeoutError) as error:
        reason = " ".join(str(error).split()) or f"timed out after {_INDEX_SECONDS} s"
        message = (
            f"The index of {channel} can't be fetched into {downloader.cache} (debuglab_cache_dir): {reason}"
        )
        raise UserError(redact(message)) from error


def _require_reachable(channel: str, downloader: Downloader) -> None:
    """Raise UserError within seconds if the channel can't be reached. rattler itself would retry for minutes."""
    url = channel_url(channel)
    try:
        if not url.startswith("file:"):
            with downloader.get(f"{url}noarch/repodata.json", {}, CONNECT_SECONDS) as response:
                response.raise_for_status()
    except requests.RequestException as error:
        raise UserError(
            f"The channel {redact(channel)} can't be reached: {explain_failure(error)}. Check the "
            "network, debuglab_proxy and debuglab_ca_file. Or set cuda_toolkit_channel to a mirror. "
            "Or use an installed toolkit with cuda_toolkit_source: existing."
        ) from error


class _Solver:
    def __init__(self, channel: str, platform: Mapping[str, str], downloader: Downloader) -> None:
        self._channel = channel
        self._subdir = SUBDIRS[platform["machine"]]
        self._gateway = rattler.Gateway(cache_dir=downloader.cache / "repodata")
        host = {"__glibc": platform["glibc"], "__linux": platform["kernel"], "__unix": "0"}
        self._virtual = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(str(Version.find(text))), BuildString("0")
            )
            for name, text in host.items()
        ]

    async def solve_first_release(self, packages: Sequence[str], releases: Sequence[str]) -> dict[str, Any]:
        for release in releases:
            if records := await self._solve(release, packages):
                return {
                    "cuda": release,
                    "requested": sorted(packages),
                    "packages": sorted(map(_describe, records), key=lambda package: str(package["name"])),
                    "installer": await self._installer(),
                }
        known = [str(release.version) for release in toolkit_releases()]
        offered = [release for release in known if await self._solve(release, packages)]
        wanted = f"CUDA {releases[0]}{' or older' if len(releases) > 1 else ''}" if releases else "this host"
        raise UserError(
            f"The channel {redact(self._channel)} does not have {', '.join(packages)} together for "
            f"{wanted} on {self._subdir}. The channel has these packages for: "
            f"{', '.join(offered) or 'no release'}."
        )

    async def _solve(self, release: str, packages: Sequence[str]) -> list[rattler.RepoDataRecord]:
        try:
            records = await rattler.solve(
                [self._channel],
                [f"cuda-version={release}", *packages],
                gateway=self._gateway,
                platforms=[rattler.Subdir(self._subdir), "noarch"],
                virtual_packages=self._virtual,
            )
        except SolverError:
            return []
        # Some early builds do not depend on cuda-version, so the solver would accept them for any CUDA release.
        versioned = [r for r in records if r.name.normalized in ("cuda-nvcc", "cuda-gdb")]
        return records if all(str(r.version).startswith(f"{release}.") for r in versioned) else []

    async def _installer(self) -> dict[str, Any]:
        found = await self._gateway.query(
            [self._channel], [rattler.Subdir(self._subdir)], [_INSTALLER], False
        )
        usable = [r for records in found for r in records if r.file_name.endswith(".tar.bz2")]
        stable = [record for record in usable if str(record.version).replace(".", "").isdigit()]
        if not stable:
            raise UserError(f"The channel {redact(self._channel)} has no {_INSTALLER} as a .tar.bz2.")
        return _describe(max(stable, key=lambda record: (record.version, record.build_number)))


def _describe(record: rattler.RepoDataRecord) -> dict[str, Any]:
    if record.sha256 is None:
        raise UserError(
            f"The channel gives no SHA-256 for {record.file_name}, so debuglab can't verify the download."
        )
    return {
        "name": record.name.normalized,
        "version": str(record.version),
        "subdir": record.subdir,
        "file": record.file_name,
        "sha256": record.sha256.hex(),
        "size": record.size or 0,
    }
