"""The debugger's ports: open to the named clients, and to nobody else."""

from ...core.subject import Subject
from ...platform.linux import setting
from . import linux, linux_plan, linux_undo, snapshot, windows_plan

SUBJECT = Subject(
    role="debug_firewall",
    order=90,
    profiles=("debug_host",),
    loosens=True,
    probes=("files", "kernels", "packet_filter", "units"),
    survey={
        "linux": lambda desired: linux.SERVICE.trial(desired) | setting.survey_arguments([linux.SERVICE])
    },
    plans={"linux": linux_plan.plan, "windows": windows_plan.plan},
    packages=linux_plan.request,
    undo=linux_undo.undo,
    snapshot={"linux": snapshot.on_linux, "windows": snapshot.on_windows},
)
