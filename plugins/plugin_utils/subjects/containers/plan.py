"""Plan what the gpu_containers role does, and describe a host's container setup for a snapshot."""

from typing import TypedDict

from ....module_utils.records import CONTAINERS
from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...core.undo import Command, Undo
from ...platform.linux import files
from ...platform.linux.files import FileChanges
from ...platform.linux.found_files import Files
from ...platform.linux.systems import find_platform, is_machine
from ..repositories import packages_are_due
from . import cdi, engines, toolkit
from .engines import ENGINES, ROLE
from .toolkit import HOLD, ContainerToolkit

_DOCKERS_FILE, _CONTAINERDS_FILE = "/etc/docker/daemon.json", "/etc/containerd/config.toml"


class Plan(TypedDict):
    """The input of roles/gpu_containers/tasks/linux.yml."""

    remove_from: list[str]  # container engines
    packages: bool  # whether to install, change or remove packages
    files: FileChanges | None
    renew_spec: bool
    add_to: list[str]  # container engines


def wanted_files(desired: Desired, host: Host) -> files.Wanted:
    return {**HOLD.wanted_files(host, toolkit.to_hold(desired, host)), **cdi.boot_files(desired, host)}


def plan(desired: Desired, host: Host) -> Plan | None:
    if not is_machine(host):
        return None
    wanted, is_wanted = dict(wanted_files(desired, host)), desired.wants(ROLE)
    changed_files = dict(files.differing(wanted, host))
    if (
        not is_wanted
        and cdi.SERVICE.path in host.read(Files).contents
        and not cdi.NVIDIAS_SERVICE.after_boot(host)
    ):
        changed_files[cdi.SPEC] = None
    return {
        # The role does this before it removes packages, so that no engine refers to a runtime that is uninstalled.
        "remove_from": engines.to_remove(desired, host),
        "packages": packages_are_due(desired, host, ROLE, toolkit.request),
        "files": files.to_file_changes(changed_files, host),
        "renew_spec": is_wanted and cdi.needs_new_spec(desired, host),
        "add_to": engines.to_add(desired, host),
    }


def undo(desired: Desired, host: Host) -> Undo:
    reload_docker = Command(("pkill", "-HUP", "--exact", "dockerd"), if_changed=_DOCKERS_FILE, may_fail=True)
    return Undo(
        files=(_DOCKERS_FILE, _CONTAINERDS_FILE, CONTAINERS.path, cdi.SPEC),
        commands=(reload_docker,),
    )


def describe(desired: Desired, host: Host, found: Variables) -> Variables:
    can_manage = host.system.privileged and find_platform(host) and is_machine(host)
    if not (
        can_manage and ContainerToolkit.PROBE in host.survey and (version := toolkit.installed_version(host))
    ):
        return {}
    names = [
        name
        for name in ENGINES
        if not engines.unsupported_reason(name, host)
        and (engines.is_configured(name, host) if name in engines.WITH_RUNTIME else cdi.in_effect(host))
    ]
    described = {"gpu_containers_runtimes": names, "gpu_containers_version": str(version)}
    return {"gpu_containers_managed": True, **described} if names else {}
