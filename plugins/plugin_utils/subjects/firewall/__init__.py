"""Open the debugger's ports to the clients in debug_firewall_clients, and block all other addresses."""

from ...core.subject import Subject
from ...platform.linux import setting
from ...platform.linux.found_files import Files
from . import linux, linux_plan, linux_undo, snapshot, windows, windows_plan

SUBJECT = Subject(
    role="debug_firewall",
    order=90,
    profiles=("debug_host",),
    strict_values={"debug_firewall_clients": []},
    safer_alternatives={
        "linux": {"debug_firewall_clients": "cuda-gdb can reach this host through SSH, with no open port."}
    },
    grants={
        "linux": lambda _, host: sorted(
            {linux.OPEN_FILE, linux.BLOCK_FILE} & host.read(Files).contents.keys()
        ),
        "windows": lambda _, host: [f"the firewall rule {rule.name}" for rule in windows.own_rules(host)],
    },
    probes=("files", "kernels", "packet_filter", "units"),
    survey={
        "linux": lambda desired: (
            linux.SERVICE.cycle_test_arguments(desired) | setting.survey_arguments([linux.SERVICE])
        )
    },
    plans={"linux": linux_plan.plan, "windows": windows_plan.plan},
    packages=linux_plan.request,
    undo=linux_undo.undo,
    snapshot={"linux": snapshot.on_linux, "windows": snapshot.on_windows},
)
