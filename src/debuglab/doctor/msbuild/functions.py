"""Implement the common MSBuild property functions, such as `$(Name.ToLower())`.

An unknown or misused MSBuild function raises an exception, and its value is then treated as unknown.
"""

import ntpath
import operator
import os
import re
from collections.abc import Callable
from pathlib import Path

from ..files import exists, find_above, join, locate

Value = str | bool | int | float | list[str] | re.Match[str]

# This placeholder replaces Visual Studio's installation folders. A real Windows path can't contain < or >.
INSTALLED = "<Visual Studio>"
_MAX_PADDING_LENGTH = 4096


def as_text(value: Value) -> str:
    if isinstance(value, re.Match):
        return value[0]
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def version_parts(text: str) -> list[int]:
    parts = [int(part) for part in re.split(r"[-+]", text.strip().lstrip("vV"))[0].split(".")]
    return parts + [0] * (4 - len(parts))


def _folded(compare: Callable[[str, str], Value]) -> Callable[..., Value]:
    """Wrap a string comparison so that it accepts .NET's optional StringComparison argument."""
    return lambda text, other, mode="": (
        compare(text.lower(), other.lower()) if mode.lower().endswith("ignorecase") else compare(text, other)
    )


def _versions(compare: Callable[[list[int], list[int]], bool]) -> Callable[[str, str], bool]:
    return lambda left, right: compare(version_parts(left), version_parts(right))


def _arithmetic(calculate: Callable[[float, float], float]) -> Callable[[str, str], float]:
    def function(left: str, right: str) -> float:
        result = calculate(float(left), float(right))
        return result if "." in left + right else int(result)

    return function


def _substring(text: str, start: str, length: str | None = None) -> str:
    first = int(start)
    last = len(text) if length is None else first + int(length)
    if not 0 <= first <= last <= len(text):
        raise ValueError(text)
    return text[first:last]


def _with_slash(path: str) -> str:
    return path if not path or path.endswith(("/", "\\")) else path + os.sep


def _replace(text: str, old: str, new: str) -> str:
    if not old or text.count(old) * len(new) > 1 << 24:
        raise ValueError(old)
    return text.replace(old, new)


def _pattern(dotnet: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", dotnet))


def _regex_replace(text: str, pattern: str, new: str) -> str:
    return _pattern(pattern).sub(re.sub(r"\$\{?([0-9]+)\}?", r"\\g<\1>", new.replace("\\", "\\\\")), text)


_METHODS: dict[str, Callable[..., Value]] = {
    "contains": _folded(operator.contains),
    "endswith": _folded(str.endswith),
    "equals": _folded(operator.eq),
    "indexof": _folded(str.find),
    "lastindexof": _folded(str.rfind),
    "startswith": _folded(str.startswith),
    "insert": lambda text, at, new: text[: int(at)] + new + text[int(at) :],
    "length": len,
    "major": lambda text: version_parts(text)[0],
    "minor": lambda text: version_parts(text)[1],
    "padleft": lambda text, width, fill=" ": text.rjust(min(int(width), _MAX_PADDING_LENGTH), fill),
    "padright": lambda text, width, fill=" ": text.ljust(min(int(width), _MAX_PADDING_LENGTH), fill),
    "remove": lambda text, at, count=None: text[: int(at)] + (text[int(at) + int(count) :] if count else ""),
    "replace": _replace,
    "split": lambda text, *marks: re.split(f"[{re.escape(''.join(marks))}]" if marks else r"\s", text),
    "substring": _substring,
    "tolower": str.lower,
    "tolowerinvariant": str.lower,
    "tostring": lambda text: text,
    "toupper": str.upper,
    "toupperinvariant": str.upper,
    "trim": lambda text, *marks: text.strip("".join(marks) or None),
    "trimend": lambda text, *marks: text.rstrip("".join(marks) or None),
    "trimstart": lambda text, *marks: text.lstrip("".join(marks) or None),
    "value": lambda text: text,
}

_STATIC: dict[str, Callable[..., Value]] = {
    "msbuild::add": _arithmetic(operator.add),
    "msbuild::subtract": _arithmetic(operator.sub),
    "msbuild::multiply": _arithmetic(operator.mul),
    "msbuild::divide": _arithmetic(operator.truediv),
    "msbuild::modulo": _arithmetic(operator.mod),
    "msbuild::ensuretrailingslash": _with_slash,
    "msbuild::isosplatform": lambda name: name.lower() == "windows",
    "msbuild::isosunixlike": lambda: False,
    "msbuild::valueordefault": lambda value, default: value or default,
    "msbuild::versionequals": _versions(operator.eq),
    "msbuild::versionnotequals": _versions(operator.ne),
    "msbuild::versiongreaterthan": _versions(operator.gt),
    "msbuild::versiongreaterthanorequals": _versions(operator.ge),
    "msbuild::versionlessthan": _versions(operator.lt),
    "msbuild::versionlessthanorequals": _versions(operator.le),
    "system.convert::toint32": int,
    "system.int32::parse": int,
    "system.io.path::changeextension": lambda path, new: f"{ntpath.splitext(path)[0]}.{new.lstrip('.')}",
    "system.io.path::combine": ntpath.join,
    "system.io.path::getdirectoryname": ntpath.dirname,
    "system.io.path::getextension": lambda path: ntpath.splitext(path)[1],
    "system.io.path::getfilename": ntpath.basename,
    "system.io.path::getfilenamewithoutextension": lambda path: ntpath.splitext(ntpath.basename(path))[0],
    "system.io.path::ispathrooted": lambda path: bool(re.match(r"[\\/]|\w:", path)),
    "system.string::concat": lambda *texts: "".join(texts),
    "system.string::copy": lambda text: text,
    "system.string::equals": _folded(operator.eq),
    "system.string::format": lambda form, *values: re.sub(r"\{([0-9]+)\}", lambda m: values[int(m[1])], form),
    "system.string::isnullorempty": lambda text="": not text,
    "system.string::isnullorwhitespace": lambda text="": not text.strip(),
    "system.string::new": lambda text: text,
    "system.text.regularexpressions.regex::ismatch": lambda text, form: bool(_pattern(form).search(text)),
    "system.text.regularexpressions.regex::match": lambda text, form: _pattern(form).search(text) or "",
    "system.text.regularexpressions.regex::replace": _regex_replace,
    "system.version::parse": lambda text: text,
}


def call_method(value: Value, name: str, arguments: list[str]) -> Value:
    name = name.lower()
    if isinstance(value, re.Match) and name == "groups":
        return [value[0], *value.groups("")]
    if isinstance(value, list):
        return len(value) if name in ("length", "count") else value[int(arguments[0])]
    if name == "item":
        return as_text(value)[int(arguments[0])]
    return _METHODS[name](as_text(value), *arguments)


def call_static(
    owner: str, name: str, arguments: list[str], folder: Path, lookup: Callable[[str], str]
) -> Value:
    """Call a static MSBuild property function, such as `$([System.IO.Path]::Combine(a, b))`.

    Relative paths are resolved from `folder`, the project's folder.
    """
    key = f"{owner}::{name}".lower()
    if key in _STATIC:
        return _STATIC[key](*arguments)
    if any(INSTALLED in argument for argument in arguments):
        raise LookupError(key)
    match key, arguments:
        case "system.environment::getenvironmentvariable", [variable]:
            return os.environ.get(variable, "")
        case "system.io.path::getfullpath" | "msbuild::normalizepath", [first, *rest]:
            path = ntpath.join(first, *rest)
            return _with_slash(join(folder, path)) if path.endswith(("/", "\\")) else join(folder, path)
        case "msbuild::normalizedirectory", [first, *rest]:
            return _with_slash(join(folder, ntpath.join(first, *rest)))
        case "system.io.file::exists", [path]:
            return exists(found := locate(folder, path)) and found.is_file()
        case "system.io.directory::exists", [path]:
            return bool(path) and exists(found := locate(folder, path)) and found.is_dir()
        case "msbuild::getdirectorynameoffileabove", [start, file]:
            above = find_above(locate(folder, start), file)
            return str(above.parent) if above else ""
        case "msbuild::getpathoffileabove", [file, *starts]:
            start = starts[0] if starts else lookup("MSBuildThisFileDirectory")
            return str(find_above(locate(folder, start), file) or "")
    raise LookupError(key)
