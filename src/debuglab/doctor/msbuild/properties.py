"""Look up a project's MSBuild properties: global, reserved, set by the project, from the environment, or from
Visual Studio.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..gaps import gap, one_of
from ..xmltree import Node
from .expansion import Expander, escape
from .functions import INSTALLED

_INSTALLED_FOLDERS = re.compile(
    r"vctargetspath\w*|v[cs]installdir\w*|vsinstallroot|vctoolsinstalldir|devenvdir|windowssdkdir\w*"
    r"|msbuild(extensions|tools|bin)path\w*|msbuildprogramfiles32"
)
_SET_BY_VISUAL_STUDIO = re.compile(
    r"visualstudioversion|defaultplatformtoolset|msbuild(tools|assembly)?version|vctoolsversion"
)
_SET_BY_THE_TOOLKIT = re.compile(r"cuda_path(_v[0-9_]+)?")


class Setting(NamedTuple):
    value: str
    node: Node | None = None  # None if Visual Studio or the toolkit sets the value.


def assign(table: dict[str, Setting], name: str, setting: Setting, uncertainty: str | None) -> None:
    """Set an MSBuild property.

    If the assignment's condition can't be evaluated, the new value stays known only if it equals the previous
    value.
    """
    if not uncertainty:
        table[name] = setting
    elif name not in table or table[name].value.lower() != setting.value.lower():
        table[name] = Setting(
            one_of(uncertainty, setting.value, table.get(name, setting).value), setting.node
        )


class Properties:
    def __init__(self, project: Path, fixed: Mapping[str, str]) -> None:
        self.fixed = {name.lower(): escape(value) for name, value in fixed.items()}
        self.fixed |= _reserved("msbuildproject", project)
        self.fixed["msbuildprojectfile"] = escape(project.name)
        self.fixed["msbuildprojectdirectory"] = escape(str(project.parent))
        self.table: dict[str, Setting] = {}
        self.this_file = project
        # The name of a missing property sheet, which could define any property.
        self.missing_sheet: str | None = None
        self.expand = Expander(self.get, project.parent).expand

    def get(self, name: str) -> str:
        key = name.lower()
        if key in self.fixed:
            return self.fixed[key]
        if key in self.table:
            return self.table[key].value
        if key.startswith("msbuildthisfile"):
            return _reserved("msbuildthisfile", self.this_file).get(key, "")
        if _INSTALLED_FOLDERS.fullmatch(key):
            return INSTALLED + "\\"
        if _SET_BY_THE_TOOLKIT.fullmatch(key) and not (os.name == "nt" and "CUDA_PATH" in os.environ):
            return gap(f"$({name}) depends on the toolkits that the Windows machine has")
        if value := os.environ.get(name) or os.environ.get(name.upper()):
            return escape(value)
        if _SET_BY_VISUAL_STUDIO.fullmatch(key):
            return gap(f"$({name}) depends on the Visual Studio that opens the project")
        return gap(f"$({name}) may be set by {self.missing_sheet}") if self.missing_sheet else ""

    def is_defined(self, name: str) -> bool:
        return name.lower() in self.fixed or name.lower() in self.table or bool(os.environ.get(name))

    def default(self, name: str, text: str) -> None:
        if not self.is_defined(name):
            self.table[name.lower()] = Setting(self.expand(text))


def _reserved(prefix: str, file: Path) -> dict[str, str]:
    values = {
        "": file.name,
        "name": file.stem,
        "extension": file.suffix,
        "fullpath": str(file),
        "directory": f"{file.parent}{os.sep}",
    }
    return {prefix + name: escape(value) for name, value in values.items()}
