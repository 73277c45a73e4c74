"""What other people's settings of apt and dnf make of a hold on the driver."""

from __future__ import annotations

import configparser
import re
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ..packages.system import uses_rpm
from .context import Context
from .files import text_of

_DRIVER_PACKAGE = re.compile(r"nvidia|^cuda-drivers|^libcuda|^libnv")


def holds(context: Context) -> dict[str, Any]:
    return _of_dnf() if uses_rpm() else _of_apt(context)


def _of_apt(context: Context) -> dict[str, Any]:
    # apt skips a file with any other ending.
    parts = [file for file in Path("/etc/apt/preferences.d").glob("*") if file.suffix in ("", ".pref")]
    patterns = {
        str(file): " ".join(re.findall(r"(?mi)^Package:(?!\s*\*\s*$)(.*)", text_of(file))).split()
        for file in [Path("/etc/apt/preferences"), *sorted(parts)]
        if "debuglab" not in file.name and file.is_file()
    }
    if not any(patterns.values()):
        return {"pins": []}
    installed = sorted(file.stem for file in Path("/var/lib/dpkg/info").glob("*.list"))
    names = list(filter(_DRIVER_PACKAGE.search, installed))
    # The kernel is held with Ubuntu's prebuilt modules, or if that is asked for.
    if context.options.get("kernel_pins") or any(name.startswith("linux-modules-nvidia-") for name in names):
        names += [name for name in installed if name.startswith("linux-") and name not in names]
    pins = [file for file, words in patterns.items() if any(_may_name(word, names) for word in words)]
    # apt takes a second to answer, so it is asked only where a pin of somebody else's can matter.
    if not pins:
        return {"pins": []}
    no_cache = ["-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="]
    policy = context.output("apt-cache", *no_cache, "policy", *names)
    # A source's address may hold a password, and only its priority is needed.
    return {"pins": pins, "policy": re.sub(r"(?m)^( {7,}-?\d+) \S.*", r"\1", policy)}


def _may_name(pattern: str, names: list[str]) -> bool:
    is_indirect = pattern.startswith(("/", "src:"))
    return any(is_indirect or fnmatch(name.partition(":")[0], pattern.partition(":")[0]) for name in names)


def _of_dnf() -> dict[str, Any]:
    settings, plugin = "/etc/dnf/dnf.conf", "/etc/dnf/plugins/versionlock.conf"
    main, locks = _main_section(settings), _main_section(plugin)
    switches = {settings: main.get("plugins", "1"), plugin: locks.get("enabled", "1")}
    off = [file for file, value in switches.items() if value.lower() in ("0", "false", "no", "off")]
    if locks.get("locklist", "/etc/dnf/plugins/versionlock.list") != "/etc/dnf/plugins/versionlock.list":
        off.append(plugin)
    excluded = f"{main.get('exclude', '')} {main.get('excludepkgs', '')}".replace(",", " ").split()
    return {"locks_off": off, "excluded": excluded}


def _main_section(file: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text_of(Path(file)))
    except configparser.Error:
        # Its message would quote the line, which may hold a password.
        raise ValueError(f"{file} is not a valid configuration file") from None
    return dict(parser["main"]) if parser.has_section("main") else {}
