"""Write the remote debugging settings for cuda-gdb, VS Code's Nsight extension and CLion.

The function for each file takes the file's current text and returns the new text.
"""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from . import jsonc

_BEGIN = "# From here to the next mark, `debuglab connect` writes anew. Add your own lines outside."
_END = "# End of what `debuglab connect` writes."
# The debugger's protocol uses this script's standard output, so nothing else may write to it.
_SERVE = r"""quote() {{ printf "'%s' " "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }}
program=${{1:?usage: $0 PROGRAM [ARGUMENT...]}}
shift
name=$(quote "./${{program##*/}}")
arguments=
for word; do arguments=$arguments$(quote "$word"); done
enter={enter}
{ssh} "$enter && cat > .new.\$\$ && chmod 700 .new.\$\$ && mv -f .new.\$\$ $name" < "$program" >&2 || exit
{divert}exec {ssh} "$enter && exec "{server}" $name $arguments"
"""
_REDIRECT_STDERR = """# While gdb holds our standard error it polls it for every byte that it reads, which makes loading
# libraries many times slower. So the program's output goes straight to gdb's own, or else to a file.
output=/proc/$PPID/fd/2
[ -p "$output" ] || [ -c "$output" ] || { output=${0%.sh}.log; : > "$output"; }
exec 2>> "$output"
"""


@dataclass(frozen=True)
class Session:
    host: str
    folder: Path  # the user's project
    program: Path
    arguments: Sequence[str]
    debugger: str
    ssh: Sequence[str]
    server: str
    address: str
    port: int | None  # None if the debugger connects through SSH

    @property
    def title(self) -> str:
        return f"CUDA on {self.host}"

    @property
    def stem(self) -> str:
        return _file_name(self.host)

    @property
    def script(self) -> Path:
        return self.folder / ".debuglab" / f"{self.stem}.sh"

    @property
    def commands_file(self) -> Path:
        return self.script.with_suffix(".gdb")

    @property
    def serve_command(self) -> str:
        return shlex.join([str(self.script), str(self.program), *self.arguments])

    @property
    def destination(self) -> str:
        """Return the argument of gdb's `target remote` command."""
        if self.port:
            return f"[{self.address}]:{self.port}" if ":" in self.address else f"{self.address}:{self.port}"
        return f"| exec {self.serve_command}"

    def files(self) -> dict[Path, Callable[[str], str]]:
        return {
            self.script: self._script,
            self.commands_file: self._cuda_gdb,
            self.folder / ".vscode/launch.json": self._vs_code,
            self.folder / f".idea/runConfigurations/CUDA_on_{self.stem}.xml": self._clion,
        }

    def _script(self, text: str) -> str:
        remote_folder = f".cache/debuglab/programs/{_file_name(self.folder.name)}"
        # Without --once, cuda-gdbserver keeps running after the debugger is killed.
        channel = ["--once", f":{self.port}" if self.port else "-"]
        body = _SERVE.format(
            enter=shlex.quote(f"mkdir -p {remote_folder} && cd {remote_folder}"),
            ssh=shlex.join(self.ssh),
            divert="" if self.port else _REDIRECT_STDERR,
            server=shlex.quote(shlex.join([self.server, *channel])),
        )
        if text and _BEGIN not in text:
            raise ValueError("debuglab did not write it")
        head = "#!/bin/sh\n# Copies a program to the target, and runs it there under cuda-gdbserver.\n"
        return _with_block(text or head, body)

    def _cuda_gdb(self, text: str) -> str:
        program = re.sub(r'["\\]', r"\\\g<0>", str(self.program))
        return _with_block(
            text, f'file "{program}"\nset breakpoint pending on\ntarget remote {self.destination}\n'
        )

    def _vs_code(self, text: str) -> str:
        entry = {
            "name": self.title,
            "type": "cuda-gdbserver",
            "request": "launch",
            "program": str(self.program),
            "debuggerPath": self.debugger,
            "target": {"connectCommands": [f"target remote {self.destination}"]},
        }
        if jsonc.parse(text) is None:
            text += '\n{\n    "version": "0.2.0"\n}\n' if text.strip() else '{\n    "version": "0.2.0"\n}\n'
        top = jsonc.parse(text)
        if not top or not isinstance(top.plain, dict):
            raise ValueError("it is not a JSON object")
        listed = top.get("configurations")
        if listed is None:
            return jsonc.append(text, top, [entry], "configurations")
        if not isinstance(listed.plain, list):
            raise ValueError("its configurations are not a list")
        for old in listed.members:
            if (name := old.get("name")) and name.plain == self.title:
                return jsonc.set_keys(text, old.start, entry)
        return jsonc.append(text, listed, entry)

    def _clion(self, text: str) -> str:
        parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
        try:
            top = ElementTree.fromstring(
                text or '<component name="ProjectRunConfigurationManager" />', parser
            )
        except ElementTree.ParseError as error:
            raise ValueError(f"it is not XML: {error}") from error
        before = ElementTree.tostring(top)
        configuration = _child(
            top, "configuration", default="false", name=self.title, version="1", sysroot=""
        )
        configuration.attrib |= {
            "type": "CLion_Remote",
            "remoteCommand": self.destination,
            "symbolFile": str(self.program),
        }
        debugger = _child(configuration, "debugger", kind="GDB")
        debugger.attrib.pop("isBundled", None)
        debugger.text = self.debugger
        _child(configuration, "method", v="2")
        if ElementTree.tostring(top) == before:
            return text
        ElementTree.indent(top)
        return ElementTree.tostring(top, encoding="unicode") + "\n"


def _child(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    found = parent.find(tag)
    return ElementTree.SubElement(parent, tag, attributes) if found is None else found


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]|^[.-]", "_", name) or "_"


def _with_block(text: str, body: str) -> str:
    before, began, rest = text.partition(_BEGIN)
    __, ended, after = rest.partition(_END)
    if began and not ended:
        raise ValueError("the comment that marks the end of debuglab's lines is missing")
    gap = "\n" if before and not before.endswith("\n") else ""
    return f"{before}{gap}{_BEGIN}\n{body}{_END}{after if ended else chr(10)}"
