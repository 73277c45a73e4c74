"""Finds the apt and dnf settings that could override the hold, which keeps the driver at its current version."""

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
    return _dnf_settings() if uses_rpm() else _apt_settings(context)


def _apt_settings(context: Context) -> dict[str, Any]:
    # apt reads a preferences file only if it has no extension or ends in .pref.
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
    # debuglab also holds the kernel's version if Ubuntu's prebuilt modules are used, or if the user asks for that.
    if context.options.get("kernel_pins") or any(name.startswith("linux-modules-nvidia-") for name in names):
        names += [name for name in installed if name.startswith("linux-") and name not in names]
    pins = [file for file, words in patterns.items() if any(_may_name(word, names) for word in words)]
    # apt-cache takes a second, so run it only if someone else's pin may match a held package.
    if not pins:
        return {"pins": []}
    no_cache = ["-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="]
    policy = context.output("apt-cache", *no_cache, "policy", *names)
    # Remove the repository URLs, which may contain a password. Only the priorities are needed.
    return {"pins": pins, "policy": re.sub(r"(?m)^( {7,}-?\d+) \S.*", r"\1", policy)}


def _may_name(pattern: str, names: list[str]) -> bool:
    is_indirect = pattern.startswith(("/", "src:"))
    return any(is_indirect or fnmatch(name.partition(":")[0], pattern.partition(":")[0]) for name in names)


def _dnf_settings() -> dict[str, Any]:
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
        # Hide the parser's message, because it quotes the bad line, which may contain a password.
        raise ValueError(f"{file} is not a valid configuration file") from None
    return dict(parser["main"]) if parser.has_section("main") else {}
