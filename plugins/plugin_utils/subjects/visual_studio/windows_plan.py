"""Plan the changes that the visual_studio role makes on Windows."""

from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.installers import Step, run_studio_setup
from ...platform.windows.store import Records
from ..versions import edition_to_install, stack_of
from . import windows
from .windows import COMPILER_COMPONENT


class Plan(TypedDict):
    """The input of roles/visual_studio/tasks/windows.yml."""

    installs: list[Step]


def _additions(desired: Desired, edition: str) -> list[str]:
    workload = f"Microsoft.VisualStudio.Workload.{'VCTools' if edition == 'buildtools' else 'NativeDesktop'}"
    # The compiler and the Windows SDK are only "recommended" parts of the workload.
    ids = (workload, COMPILER_COMPONENT, *desired["visual_studio_components"])
    return [
        *(word for id in ids for word in ("--add", id)),
        "--includeRecommended",
        *["--noWeb"] * desired["visual_studio_offline"],
    ]


def _installs(desired: Desired, host: Host) -> list[Step]:
    stack, pending = stack_of(desired, host), {"reboot_for": "visual_studio.installed"}
    instance, name = stack.instance, f"Visual Studio {stack.studio.year if stack.studio else ''}"
    if instance is None:
        words, package = (
            _additions(desired, edition_to_install(desired, host)),
            windows.studio_package(desired, host),
        )
        return [run_studio_setup(desired, host, package, words, name=name, owner="visual_studio", **pending)]
    verbs: dict[str, list[str]] = {}
    if windows.studio_is_damaged(instance):
        verbs["repair"] = ["--noWeb"] * desired["visual_studio_offline"]
    if windows.missing_studio_components(desired, instance):
        verbs["modify"] = _additions(desired, instance.edition)
    return [
        run_studio_setup(
            desired,
            host,
            None,
            [verb, "--installPath", instance.path, *words],
            name=f"{verb.title()} {name}",
            **pending,
        )
        for verb, words in verbs.items()
        if not instance.awaits_reboot and pending["reboot_for"] not in host.read(Records).pending
    ]


def plan(desired: Desired, host: Host) -> Plan:
    if desired.wants("visual_studio"):
        return {"installs": _installs(desired, host)}
    removals = [
        run_studio_setup(
            desired,
            host,
            None,
            ["uninstall", "--installPath", vs.path],
            name=f"Remove {vs.path}",
            reboot_for="visual_studio.removed",
        )
        for vs in windows.studios_installed_by_debuglab(host)
    ]
    return {"installs": removals}
