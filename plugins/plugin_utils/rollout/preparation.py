"""Work out what must be chosen, downloaded and recorded for a rollback before the roles run on a host."""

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

_CONDA_ROLES = {"cuda_toolkit", "nsight"}


def roles_needing_packages(desired: Desired, host: Host, roles: Collection[str]) -> list[str]:
    is_linux = host.family == "linux"
    return [
        role for role in roles if is_linux and desired.wants(role) and package_request(desired, host, role)
    ]


def sources_of(desired: Desired, host: Host, roles: Collection[str]) -> Sources:
    """Return the package repositories that `roles` need. All roles that need repositories use the same repositories."""
    return next(
        (found for role in roles if (found := sources_for(desired, host, role)) != Sources()), Sources()
    )


def with_driver_of(desired: Desired, transactions: Collection[Transaction]) -> Desired:
    """Return `desired` with the driver version that `transactions` install.

    The packages of later roles are chosen from the returned state, so that they match the new driver.
    """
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
    """Return the package transaction of each role. Raise UserError if a requested version is not available."""
    chosen: dict[str, Transaction] = {}
    for role in roles:
        if request := package_request(with_driver_of(desired, chosen.values()), host, role):
            offers = offers_for(role)
            chosen[role] = request.choose(offers)
            # The keyring package installs NVIDIA's next signing key, and is signed with the current key.
            lacks_keyring = (
                sources_of(desired, host, [role]).signing and KEYRING not in host.read(Packages).names
            )
            is_chosen = any(KEYRING in transaction.install for transaction in chosen.values())
            if lacks_keyring and not is_chosen and any(offer.name == KEYRING for offer in offers):
                chosen[role] = replace(chosen[role], install=chosen[role].install | {KEYRING: ""})
    return chosen


def conda_request(desired: Desired, host: Host, roles: Collection[str]) -> CondaPlan | None:
    """Return the plan for the conda packages to download in advance, or None.

    Return None if only the CUDA toolkit and the debug tools change, because the conda install itself downloads all of
    its packages before it changes anything.
    """
    if host.family != "linux" or set(roles) <= _CONDA_ROLES:
        return None
    plans = (conda_plan(desired, host, role) for role in roles if role in _CONDA_ROLES)
    return next((plan for plan in plans if plan and plan["packages"]), None)


def installers(desired: Desired, host: Host, roles: Collection[str]) -> Iterator[Download]:
    """Yield the installers that the controller downloads for a Windows host."""
    for role in roles if host.family == "windows" else ():
        # Skip a role that can't make its plan yet: it may need something that an earlier role installs.
        with suppress(UserError, Unobserved):
            for step in (plan_for(role, desired, host) or {}).get("installs", ()):
                if step["fetch"] == "cache":
                    yield Download(step["source"] or desired[step["variable"]], step["sha256"])


def packages_to_remove(desired: Desired, host: Host, roles: Collection[str]) -> list[str]:
    """Return the packages that the roles remove in their own tasks, outside the shared package step."""
    return [
        name for role in roles if host.family == "linux" for name in undo_for(role, desired, host).packages
    ]


def needs_other_files(desired: Desired, host: Host, roles: Collection[str]) -> bool:
    """Return True if the change needs files from a lock, conda packages, installers or copies for a rollback.

    The system packages that the roles install are not counted.
    """
    return bool(
        desired.build
        or conda_request(desired, host, roles)
        or any(installers(desired, host, roles))
        or packages_to_remove(desired, host, roles)
    )


def undo_of(role: str, desired: Desired, host: Host) -> Undo:
    """Return what a rollback must undo for `role`, plus the commands that make the restored files take effect."""
    commands = []
    with suppress(Unobserved):
        if rebuild := rebuild_initramfs(host):
            commands.append(Command(tuple(rebuild), if_changed="/etc/modprobe.d/", may_fail=True))
        if host.read(Kernels).systemd and may_reload_systemd(host):
            commands.append(Command(("systemctl", "daemon-reload"), if_changed=UNITS))
    return undo_for(role, desired, host) + Undo(commands=tuple(commands))
