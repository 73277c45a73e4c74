"""Download files into the controller's cache.

Each file is downloaded once, and its checksum is verified. An interrupted download is resumed.
"""

from __future__ import annotations

import fcntl
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Self
from urllib.parse import unquote, urlsplit

from ...module_utils.checksums import sha256_of
from .desired import Desired
from .download import Download
from .errors import UserError
from .redaction import redact

# ansible-galaxy does not install Python packages, so this file must load even without `requests`.
try:
    import requests
except ImportError:
    HAS_REQUESTS = False
else:
    HAS_REQUESTS = True

CONNECT_SECONDS = 10
_STALL_SECONDS = 30
_TRIES = 3
_PARALLEL = 4
_PROGRESS_SECONDS = 3
_MAX_FAULTS_SHOWN = 20


class Gone(UserError):
    """The server no longer has the requested file, or has a different file under that name.

    The other downloads continue.
    """


@dataclass(frozen=True)
class Downloader:
    cache: Path
    proxy: str | None = None
    ca_file: str | None = None
    bundle: Path | None = None  # If this is set, files come from the bundle and nothing is downloaded.

    @classmethod
    def of(cls, desired: Desired) -> Self:
        if not HAS_REQUESTS:
            raise UserError(
                "Downloads need the Python package `requests` on the controller. Run: pip install requests"
            )
        ca_file = desired["debuglab_ca_file"] and Path(desired["debuglab_ca_file"]).expanduser().absolute()
        if ca_file and not ca_file.is_file():
            raise UserError(f"debuglab_ca_file names {ca_file}, which is not a file on the controller.")
        cache = Path(desired["debuglab_cache_dir"]).expanduser().absolute()
        bundle = (
            Path(desired["debuglab_bundle"]).expanduser().absolute() if desired["debuglab_bundle"] else None
        )
        return cls(cache, desired["debuglab_proxy"], str(ca_file) if ca_file else None, bundle)

    def path(self, download: Download) -> Path:
        return self.cache / "files" / download.sha256.lower() / download.name

    def get(self, url: str, headers: dict[str, str], stall_seconds: float) -> requests.Response:
        return requests.get(
            url,
            headers={"Accept-Encoding": "identity", **headers},
            stream=True,
            timeout=(CONNECT_SECONDS, stall_seconds),
            proxies={"http": self.proxy, "https": self.proxy} if self.proxy else None,
            verify=self.ca_file or True,
        )

    def fetch(self, downloads: Sequence[Download], progress: Callable[[str], None]) -> list[Path]:
        """Download the files and return their paths. `progress` is called with a status line every few seconds."""
        if self.bundle:
            return _from_bundle(self.bundle, downloads)
        abandoned, started, gone = Event(), time.monotonic(), []
        with ThreadPoolExecutor(_PARALLEL) as pool:
            largest_first = sorted(set(downloads), key=lambda download: -(download.size or 0))
            waiting = {pool.submit(self._fetch_one, download, abandoned) for download in largest_first}
            try:
                while waiting:
                    done, waiting = wait(waiting, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        try:
                            future.result()
                        except Gone as error:
                            gone.append(str(error))
                    if waiting:
                        progress(self._progress_line(largest_first, len(waiting), time.monotonic() - started))
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)
        if gone:
            raise UserError(_first_faults(sorted(gone)))
        return [self.path(download) for download in downloads]

    def learn_checksum(self, url: str) -> str:
        """Download a file whose vendor publishes no checksum into the cache, and return its SHA-256."""
        self.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
            part = Path(scratch, "part")
            try:
                self._transfer(url, part, Event())
            except requests.RequestException as error:
                raise _failure(url, error) from error
            path = self.path(Download(url, sha256_of(part)))
            path.parent.mkdir(parents=True, exist_ok=True)
            part.replace(path)
        return path.parent.name

    def _progress_line(self, downloads: Sequence[Download], left: int, seconds: float) -> str:
        have = sum(_size(self.path(d)) or _size(self.path(d).parent / ".part") for d in downloads) >> 20
        total = sum(download.size or 0 for download in downloads) >> 20
        meter = f"[{'#' * (20 * have // total):<20}] {have} of {total}" if have <= total > 0 else str(have)
        return f"{meter} MiB, {len(downloads) - left} of {len(downloads)} files, {seconds:.0f} s"

    def _fetch_one(self, download: Download, abandoned: Event) -> None:
        path = self.path(download)
        part = path.parent / ".part"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Many hosts may need the same file at once. One task downloads it while the others wait.
            with (path.parent / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if path.exists() and sha256_of(path) == download.sha256.lower():
                    return
                for tries_left in reversed(range(_TRIES)):
                    try:
                        resumed = _size(part) > 0
                        self._transfer(download.url, part, abandoned)
                    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                        if not tries_left or not _size(part):
                            raise
                        continue
                    if abandoned.is_set():
                        return
                    if (found := sha256_of(part)) == download.sha256.lower():
                        part.replace(path)
                        return
                    part.unlink()
                    if not resumed or not tries_left:
                        raise Gone(f"{redact(download.url)} has SHA-256 {found}, not {download.sha256}.")
        except requests.RequestException as error:
            raise _failure(download.url, error) from error
        except OSError as error:
            raise UserError(
                f"{download.name} can't be saved in {self.cache}: {error.strerror}. "
                "Free some space, or name another folder in debuglab_cache_dir."
            ) from error

    def _transfer(self, url: str, part: Path, abandoned: Event) -> None:
        if url.startswith("file:"):
            shutil.copyfile(unquote(urlsplit(url).path), part)
            return
        with self.get(url, {"Range": f"bytes={_size(part)}-"}, _STALL_SECONDS) as response:
            if response.status_code == requests.codes.range_not_satisfiable:
                return  # the file is already complete, and the caller checks its checksum
            response.raise_for_status()
            with part.open("ab" if response.status_code == requests.codes.partial_content else "wb") as file:
                for block in response.iter_content(1 << 16):
                    if abandoned.is_set():
                        return
                    file.write(block)


def _failure(url: str, error: requests.RequestException) -> UserError:
    is_gone = error.response is not None and error.response.status_code in (404, 410)
    return (Gone if is_gone else UserError)(f"{redact(url)} can't be downloaded: {explain_failure(error)}.")


def _from_bundle(bundle: Path, downloads: Sequence[Download]) -> list[Path]:
    paths, faults = [Downloader(bundle).path(download) for download in downloads], []
    for download, path in zip(downloads, paths, strict=True):
        if not path.is_file():
            faults.append(f"The bundle lacks {path}.")
        elif sha256_of(path) != download.sha256.lower():
            faults.append(f"{path} was altered: its checksum is not the one in the bundle's manifest.json.")
    if faults:
        raise UserError(_first_faults(faults))
    return paths


def _first_faults(faults: Sequence[str]) -> str:
    more = len(faults) - _MAX_FAULTS_SHOWN
    return " ".join(faults[:_MAX_FAULTS_SHOWN]) + (
        f" {more} more files are missing or changed." if more > 0 else ""
    )


def explain_failure(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"the server answers {error.response.status_code} {error.response.reason}"
    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    through = "the proxy: " if isinstance(error, requests.exceptions.ProxyError) else ""
    return redact(f"{through}{getattr(cause, 'strerror', None) or cause}")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
