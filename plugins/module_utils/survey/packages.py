"""Lists the installed packages that matter for CUDA debugging, and the configured package repositories."""

from __future__ import annotations

import configparser
import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import openpgp, records, state
from ..packages.system import uses_rpm
from ..packages.transitional import is_transitional
from .context import Context
from .files import text_of

_GLOBS = [
    "*nvidia*",
    "cuda*",
    "libcuda*",
    "libnv*",
    "libxnvctrl*",
    "libXNVCtrl*",
    "nsight*",
    "datacenter-gpu-manager*",
    "nvlsm",
    "infiniband-diags",
    "dkms",
    "nftables",
    "linux-*",
    "kernel",
    "kernel-64k*",
    "kernel-core",
    "kernel-modules*",
    "kernel*-devel",
    "kernel*-devel-matched",
    "g++*",
    "gcc-c++",
    "gcc-toolset-*-gcc-c++",
    "*-versionlock",
]
_WANTED = "|".join(re.escape(glob).replace(r"\*", r"\S*") for glob in _GLOBS)
_APT = Path("/etc/apt")
_NVIDIA_URL = re.compile(
    r"/((ubuntu|debian|rhel)(\d+|\$releasever\w*)|wsl-ubuntu)/(x86_64|sbsa|arm64|\$basearch)$"
)
_DISTRIBUTION_KEY = re.compile(r"|/usr/share/keyrings/(debian|ubuntu)-archive[\w.-]*")
_DPKG_FORMAT = (
    "${Package}\t${Architecture}\t${Version}\t${db:Status-Want}\t${db:Status-Status}\t${Maintainer}"
    "\t${Section}\t${binary:Summary}\n"
)
_RPM_FORMAT = "%{NAME}\t%{EVR}\t%{RSAHEADER:pgpsig}\n"


def _fields(paragraph: str) -> dict[str, str]:
    pairs = re.findall(r"(?m)^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", paragraph)
    return {name.lower(): value.strip() for name, value in pairs}


def installed(context: Context) -> list[dict[str, Any]]:
    if uses_rpm():
        listing = context.output(
            "rpm", "-qa", "--nodigest", "--nosignature", "--queryformat", _RPM_FORMAT, *_GLOBS
        )
        rows = re.findall(r"(?m)^(\S+)\t(\S+)\t(?:.*Key ID (\w+))?", listing)
        # rpm keeps no journal, so debuglab's own record says which packages belong to an interrupted transaction.
        unfinished = (state.read_record(Path(records.LEDGER.path)) or {}).get("unfinished", [])
        return [
            {"name": name, "version": version, "key": key.upper(), "unfinished": name in unfinished}
            for name, version, key in rows
        ]
    # Use dpkg-query instead of the status file, because the work of a killed dpkg is only in dpkg's journal.
    listing = context.output("dpkg-query", "--show", f"--showformat={_DPKG_FORMAT}")
    native = ["all", *re.findall(r"(?m)^dpkg\t(\S+)", listing)]
    found: list[dict[str, Any]] = [
        {
            "name": name if architecture in native else f"{name}:{architecture}",
            "version": version,
            "maintainer": maintainer,
            "held": selection == "hold",
            "unfinished": status != "installed",
            "transitional": is_transitional(name, version, section, summary),
        }
        for name, architecture, version, selection, status, maintainer, section, summary in re.findall(
            rf"(?m)^({_WANTED})\t(\S+)\t(\S+)\t(\S+)\t(\S+)\t(.*?)\t(.*?)\t(.*)", listing
        )
        if status not in ("not-installed", "config-files")
    ]
    index = _nvidia_index() if found else b""
    for package in found:
        if index:
            version = package["version"].rpartition(":")[2]
            package["in_nvidia_index"] = f"./{package['name'].partition(':')[0]}_{version}_".encode() in index
    return found


def _nvidia_index() -> bytes:
    """Return the package file names in apt's cached index of NVIDIA's repository.

    NVIDIA's repository keeps every version that it has ever published.
    """
    indexes = []
    for release in Path("/var/lib/apt/lists").glob("*Release"):
        with release.open("rb") as file:
            if b"\nLabel: NVIDIA CUDA\n" not in b"\n" + file.read(2000):
                continue
        plain = release.with_name(re.sub(r"(In)?Release$", "Packages", release.name))
        packed = plain.with_name(f"{plain.name}.gz")
        if plain.exists() or packed.exists():
            indexes.append(plain.read_bytes() if plain.exists() else gzip.decompress(packed.read_bytes()))
    return b"".join(re.findall(rb"\nFilename: (\S+)", b"".join(indexes)))


def repositories(context: Context) -> list[dict[str, Any]]:
    found = list(_dnf_repositories() if uses_rpm() else _apt_repositories())
    for repository in found:
        repository["url"] = re.sub(r"(?<=://)[^/]+@|\?.*", "", repository["url"]).rstrip("/")
        is_distribution_repository = "main" in repository.get(
            "components", ()
        ) and _DISTRIBUTION_KEY.fullmatch(repository["key"])
        if not (is_distribution_repository or _NVIDIA_URL.search(repository["url"])):
            # Keep only the URL's scheme and host. No check needs the path, and some vendors put a customer's token in
            # it.
            repository["url"] = "/".join(repository["url"].split("/")[:3])
            repository["key"] = repository["key"] if repository["key"].startswith(("/", "file:")) else "other"
        key = repository["key"].removeprefix("file://")
        # Read only keys that may be NVIDIA's, because a distribution's keyring is large. NVIDIA's repository has no
        # components, or has "cuda" in its file name.
        if key.startswith("/") and ("cuda" in repository["file"] or not repository.get("components")):
            repository["fingerprints"] = openpgp.fingerprints_in(Path(key))
    return found


def _apt_repositories() -> Iterator[dict[str, Any]]:
    for file in [_APT / "sources.list", *sorted(_APT.glob("sources.list.d/*.list"))]:
        for options, url, suite, rest in re.findall(
            r"(?m)^[ \t]*deb[ \t]+(?:\[(.*?)\][ \t]*)?(\S+)[ \t]+(\S+)([^#\n]*)", text_of(file)
        ):
            key = dict(re.findall(r"([\w-]+)=(\S+)", options)).get("signed-by", "")
            yield {"file": str(file), "url": url, "suite": suite, "components": rest.split(), "key": key}
    for file in sorted(_APT.glob("sources.list.d/*.sources")):
        for paragraph in re.split(r"\n[ \t]*\n", text_of(file)):
            fields = _fields(paragraph)
            if "deb" in fields.get("types", "").split() and fields.get("enabled", "yes").lower() not in (
                "no",
                "false",
            ):
                shared = {
                    "components": fields.get("components", "").split(),
                    "key": fields.get("signed-by", "")[:200],
                }
                for url in fields.get("uris", "").split():
                    for suite in fields.get("suites", "").split():
                        yield {"file": str(file), "url": url, "suite": suite, **shared}


def _dnf_repositories() -> Iterator[dict[str, Any]]:
    for file in sorted(Path("/etc/yum.repos.d").glob("*.repo")):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(text_of(file))
        except configparser.Error:
            # Hide the parser's message, because it quotes the bad line, which may contain a password.
            raise ValueError(f"{file} is not a valid repository file") from None
        for name in parser.sections():
            section = parser[name]
            if section.getboolean("enabled", True) and section.get("baseurl"):
                yield {
                    "file": str(file),
                    "url": section["baseurl"].split()[0],
                    "key": re.sub(r"(?<=://)[^/]+@|\?\S*", "", section.get("gpgkey", "")),
                    "unchecked": not section.getboolean("gpgcheck", True),
                }
