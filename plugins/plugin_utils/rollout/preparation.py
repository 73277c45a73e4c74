"""What has to be chosen, downloaded and put on record before some roles may run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ...module_utils.packages.ledger import KEYRING
from ..core.desired import Desired
from ..core.download import Download
from ..core.errors import UserError
from ..core.host import Host, Unobserved
from ..core.undo import Command, Undo
from ..platform.activity import may_reload_systemd
from ..platform.linux.files import UNITS
from ..platform.linux.kernel import Kernels
from ..platform.linux.modprobe import rebuild_initramfs
from ..platform.linux.packages import Offer, Packages, driver_version, is_companion
from ..platform.linux.transaction import Transaction
from ..subjects.conda import CondaPlan, conda_plan
from ..subjects.registry import package_request, plan_for, undo_for
from ..subjects.repositories.sources import Sources, sources_for
from .situation import overridden

_OF_THE_FOLDER = {"cuda_toolkit", "nsight"}


def asking_for_packages(desired: Desired, host: Host, roles: Collection[str]) -> list[str]:
    is_linux = host.family == "linux"
    return [
        role for role in roles if is_linux and desired.wants(role) and package_request(desired, host, role)
    ]


def sources_of(desired: Desired, host: Host, roles: Collection[str]) -> Sources:
    """The roles that need any share the same."""
    return next(
        (found for role in roles if (found := sources_for(desired, host, role)) != Sources()), Sources()
    )


def with_driver_of(desired: Desired, transactions: Collection[Transaction]) -> Desired:
    """What comes after the driver is chosen for the driver that the host will have."""
    versions = [
        version
        for transaction in transactions
        for name, build in transaction.install.items()
        if transaction.moves_driver and not is_companion(name) and (version := driver_version(name, build))
    ]
    return overridden(desired, nvidia_driver_version=str(max(versions))) if versions else desired


def choose_transactions(
    desired: Desired, host: Host, roles: Collection[str], offers_for: Callable[[str], Sequence[Offer]]
) -> dict[str, Transaction]:
    """Raises UserError for a version that is not on offer."""
    chosen: dict[str, Transaction] = {}
    for role in roles:
        if request := package_request(with_driver_of(desired, chosen.values()), host, role):
            offers = offers_for(role)
            chosen[role] = request.choose(offers)
            # It brings NVIDIA's next key, signed by the present one.
            lacks_keyring = (
                sources_of(desired, host, [role]).signing and KEYRING not in host.read(Packages).names
            )
            is_chosen = any(KEYRING in transaction.install for transaction in chosen.values())
            if lacks_keyring and not is_chosen and any(offer.name == KEYRING for offer in offers):
                chosen[role] = replace(chosen[role], install=chosen[role].install | {KEYRING: ""})
    return chosen


def conda_request(desired: Desired, host: Host, roles: Collection[str]) -> CondaPlan | None:
    """None too if nothing else changes: the folder's own step downloads all before it changes anything."""
    if host.family != "linux" or set(roles) <= _OF_THE_FOLDER:
        return None
    plans = (conda_plan(desired, host, role) for role in roles if role in _OF_THE_FOLDER)
    return next((plan for plan in plans if plan and plan["packages"]), None)


def installers(desired: Desired, host: Host, roles: Collection[str]) -> Iterator[Download]:
    """Those that the controller downloads for a Windows host."""
    for role in roles if host.family == "windows" else ():
        # A role that can't plan yet may need what an earlier role brings.
        with suppress(UserError, Unobserved):
            for step in (plan_for(role, desired, host) or {}).get("installs", ()):
                if step["fetch"] == "cache":
                    yield Download(step["source"] or desired[step["variable"]], step["sha256"])


def leaving_packages(desired: Desired, host: Host, roles: Collection[str]) -> list[str]:
    """Those that the roles remove in a step of their own."""
    return [
        name for role in roles if host.family == "linux" for name in undo_for(role, desired, host).packages
    ]


def has_files_to_get(desired: Desired, host: Host, roles: Collection[str]) -> bool:
    """Other than the packages that the roles ask for."""
    return bool(
        desired.build
        or conda_request(desired, host, roles)
        or any(installers(desired, host, roles))
        or leaving_packages(desired, host, roles)
    )


def undo_of(role: str, desired: Desired, host: Host) -> Undo:
    """With the commands by which files that were put back take effect."""
    commands = []
    with suppress(Unobserved):
        if rebuild := rebuild_initramfs(host):
            commands.append(Command(tuple(rebuild), if_changed="/etc/modprobe.d/", may_fail=True))
        if host.read(Kernels).systemd and may_reload_systemd(host):
            commands.append(Command(("systemctl", "daemon-reload"), if_changed=UNITS))
    return undo_for(role, desired, host) + Undo(commands=tuple(commands))
