"""Build the commands that run a CUDA kernel on each GPU of a Windows host, and read their output.

The test program calls the driver's API, and is built by the C# compiler that comes with Windows. So it needs neither
the toolkit nor Visual Studio.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ....module_utils.cuda import kernel
from ....module_utils.cuda.acceptance import read_result
from ....module_utils.process import Outcome
from ...core.host import Host
from ...platform.windows.programs import Windows

_SOURCE, _PROGRAM, _PTX = "KernelTest.cs", "KernelTest.exe", "kernel.ptx"


def commands(host: Host, devices: Sequence[str], timeout: float) -> dict[str, Any]:
    """Return the arguments for win_prove."""
    build = {
        "name": "build",
        "program": host.read(Windows).expand(r"%SystemRoot%\Microsoft.NET\Framework64\v4.0.30319\csc.exe"),
        "arguments": f"/nologo /platform:x64 /out:{_PROGRAM} {_SOURCE}",
    }
    arguments = f"{_PTX} {kernel.BLOCKS} {kernel.THREADS} {kernel.FACTOR}"
    runs = [
        {"name": uuid, "program": _PROGRAM, "arguments": arguments, "gpu": uuid, "needs": "build"}
        for uuid in devices
    ]
    files = {_SOURCE: Path(__file__).with_name(_SOURCE).read_text(encoding="ascii"), _PTX: kernel.PTX}
    return {"files": files, "steps": [build, *runs], "timeout": timeout}


def results(runs: Mapping[str, Any], devices: Sequence[str], timeout: float) -> dict[str, dict[str, str]]:
    """Return the same result for each device as the `accept` module does on Linux."""

    def result(run: Mapping[str, Any] | None) -> dict[str, str]:
        if run is None:
            why = " ".join(runs["build"]["output"].split())[-200:] or "no output"
            return {"outcome": "failed", "detail": f"csc.exe could not build the test program: {why}"}
        # Windows reports a crash with a large exit code. The Linux reader would take a negative code for a signal.
        rc = None if run["rc"] is None else run["rc"] % 2**32
        return read_result(Outcome(rc, run["output"].replace("\r\n", "\n")), timeout)

    return {uuid: result(runs.get(uuid)) for uuid in devices}
