"""Reduce the text of a CDI spec to the facts that the checks need.

The parsing runs once, when the host's collected data arrives.
"""

import json
import re
from collections.abc import Mapping
from posixpath import basename
from typing import Any, NotRequired, TypedDict

from ....module_utils.shapes import validation_error

_MAX_NAMED = 3


class _DeviceNode(TypedDict):
    path: str
    hostPath: NotRequired[str]
    major: NotRequired[int]


class _Hook(TypedDict):
    path: str


class _Mount(TypedDict):
    hostPath: str
    containerPath: str
    options: NotRequired[list[Any] | None]


class _Edits(TypedDict, total=False):
    deviceNodes: list[_DeviceNode] | None
    hooks: list[_Hook] | None
    mounts: list[_Mount] | None


class _Device(TypedDict):
    name: str | int
    containerEdits: NotRequired[_Edits | None]


class _Spec(TypedDict):
    cdiVersion: str
    kind: str
    devices: list[_Device]
    containerEdits: NotRequired[_Edits | None]


def _load(file: str, text: str) -> Any:
    """Parse the JSON or YAML text of a CDI spec. Raise ValueError, with the place of the error, if it is invalid."""
    import yaml  # imported here, so that `debuglab explain` starts quickly

    try:
        document = (
            json.loads(text)
            if text.lstrip().startswith("{") and file.endswith(".json")
            else yaml.load(text.encode(), yaml.CSafeLoader)
        )
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON at line {error.lineno}") from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from error
    if fault := validation_error(_Spec, document):
        raise ValueError(fault)
    return document


def _evidence(document: Mapping[str, Any], paths: Mapping[str, int | None]) -> dict[str, Any]:
    shared, *own = (part.get("containerEdits") or {} for part in (document, *document["devices"]))
    nodes = [node for edits in (shared, *own) for node in edits.get("deviceNodes") or ()]
    mounts = [mount for edits in (shared, *own) for mount in edits.get("mounts") or ()]
    majors = {node.get("hostPath") or node["path"]: node.get("major") for node in nodes}
    libraries = [
        version
        for mount in mounts
        if basename(mount["containerPath"]).startswith("libcuda.so")
        for version in re.findall(r"/libcuda\.so\.(\d+\.[\d.]*\d)$", mount["hostPath"])
    ]
    if not any(basename(mount["containerPath"]).startswith("libcuda.so") for mount in mounts):
        raise ValueError("it does not give a container libcuda")
    if not all(mount.get("options") or mount.get("type") for mount in mounts):
        raise ValueError("a mount has no options")
    if "/dev/nvidiactl" in paths and not (
        "/dev/nvidiactl" in majors and all(e.get("deviceNodes") for e in own)
    ):
        raise ValueError("it does not give a container the GPUs' device nodes")
    hooks = [hook["path"] for edits in (shared, *own) for hook in edits.get("hooks") or ()]
    named = dict.fromkeys([*(mount["hostPath"] for mount in mounts), *majors, *hooks])
    return {
        "version": document["cdiVersion"],
        "names": [str(device["name"]) for device in document["devices"]],
        "driver": "".join(libraries[:1]),
        "missing": [path for path in named if path not in paths][:_MAX_NAMED],
        # The major device number of nvidia-uvm can change at each boot.
        "renumbered": [
            path for path, major in majors.items() if major and paths.get(path) not in (None, major)
        ],
    }


def _parsed(spec: Mapping[str, Any]) -> dict[str, Any]:
    found = {"file": spec["file"], "is_public": spec["is_public"]}
    try:
        return found | _evidence(_load(spec["file"], spec["text"]), spec["paths"])
    except (ValueError, RecursionError) as error:
        return found | {"damage": str(error)}


def with_parsed_specs(probe: Mapping[str, Any]) -> dict[str, Any]:
    return {**probe, "specs": list(map(_parsed, probe["specs"]))}
