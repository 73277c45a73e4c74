"""Check that a lock has all that a wiped host needs to be provisioned with no network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..core.desired import Desired
from ..core.errors import UserError
from ..core.host import Host, Unobserved
from ..core.version import Version
from ..platform.linux.transaction import Transaction
from ..platform.windows.installers import NVIDIA, named_package
from ..rollout.preparation import choose_transactions, roles_needing_packages, sources_of
from ..subjects.conda.request import conda_plan, folder_owner
from ..subjects.conda.source import record_for
from ..subjects.registry import ROLES
from ..subjects.versions import has_driver, uses_conda
from .lock import Build, Lock, build_for, follow
from .locked import locked_offers, locked_packages
from .wiped import Facts, wiped_host

_LOCK_AGAIN = "Run `debuglab lock` again."
_NO_KEY = f"The lock has no signing key for NVIDIA's repository. {_LOCK_AGAIN}"


@dataclass
class Completeness:
    gaps: list[str] = field(default_factory=list)  # Each says what is missing, and what to do about it.
    notes: list[str] = field(default_factory=list)  # Each says what the result depends on.


def check_host(lock: Lock, name: str, groups: Sequence[str], desired: Desired) -> Completeness:
    """Check that the lock file lists all that provision.yml would download for this host after an OS reinstall."""
    if name in lock.get("failed_hosts", ()):
        return Completeness(
            [f"`debuglab lock` failed here. Fix the cause, and run `debuglab lock --limit {name}`."]
        )
    try:
        build = build_for(lock, name, groups)
        if (facts := facts_for(lock, name, build)) is None:
            return _check_older_lock(build)
        unmanaged = {f"{role}_managed": False for role in facts["skipped_roles"]}
        desired = follow(replace(desired, values={**desired.values, **unmanaged}), build)
        if facts["family"] == "windows":
            return _check_windows(desired, build)
        gaps = (
            [facts["error"]] if facts.get("error") else list(_linux_gaps(desired, wiped_host(facts), build))
        )
    except UserError as error:
        return Completeness([str(error)])
    except Unobserved as error:
        return Completeness([f"The lock's facts about this host can't be used: {error}. {_LOCK_AGAIN}"])
    kernel = f" and kernel {facts['kernel']}" if facts["kernel"] else ""
    notes = [f"The bundle was checked for a new installation with {build['platform']}{kernel}."]
    if not build["driver"]:
        notes.append("The bundle has no driver, because debuglab does not manage this host's driver.")
    return Completeness(gaps, notes)


def facts_for(lock: Lock, name: str, build: Build) -> Facts | None:
    """Return the facts, such as the system and the GPUs, that the lock file stores for the host `name`.

    If the lock file has no facts for the host, return the facts of another host that uses the same `build`.
    """
    known = lock.get("hosts", {})
    return next((known[host] for host in (name, *build["hosts"]) if host in known), None)


def missing_packages(transaction: Transaction, rows: Sequence[dict[str, str]]) -> dict[str, str]:
    """Return the packages that the transaction installs and that are not among these locked packages."""
    # A transaction names an rpm of one kernel as NAME-VERSION.
    locked = {
        spec
        for row in rows
        for spec in (
            (row["name"], ""),
            (row["name"], row["version"]),
            (f"{row['name']}-{row['version']}", ""),
        )
    }
    return {
        name: version
        for name, version in transaction.install.items()
        if (name.partition(":")[0], version) not in locked
    }


def _linux_gaps(desired: Desired, wiped: Host, build: Build) -> Iterator[str]:
    # A user with the `local` profile does not wipe the machine, so its toolkit stays.
    if (
        desired.is_administered
        and desired.wants("cuda_toolkit")
        and desired["cuda_toolkit_source"] == "existing"
    ):
        yield (
            "debuglab does not install the toolkit, because cuda_toolkit_source is `existing`. "
            "Set cuda_toolkit_source to `packages` or `conda`, and run `debuglab lock` again."
        )
        return
    roles = roles_needing_packages(desired, wiped, ROLES)
    if sources_of(desired, wiped, roles).signing and not build.get("signing_key"):
        yield _NO_KEY
    try:
        transactions = choose_transactions(
            desired, wiped, roles, lambda role: locked_offers(build, role, roles)
        )
    except UserError as error:
        reason = str(error).removesuffix(f" {_LOCK_AGAIN}")
        yield f"With only the locked packages, provision.yml would stop and say: {reason} {_LOCK_AGAIN}"
        return
    for role, transaction in transactions.items():
        if missing := missing_packages(transaction, locked_packages(build, role)):
            yield f"The lock does not have {', '.join(missing)}. {_LOCK_AGAIN}"
    plan = conda_plan(desired, wiped, folder_owner(desired)) if uses_conda(desired) else None
    if plan and plan["packages"]:
        record_for(desired, plan["packages"], plan["releases"], {})


def _check_windows(desired: Desired, build: Build) -> Completeness:
    result, toolkit = Completeness(), build["toolkit"] and Version.parse(build["toolkit"])
    has_toolkit = desired.wants("cuda_toolkit") and desired["cuda_toolkit_source"] == "packages"
    # With no version given, a wiped host gets the driver that is inside the toolkit's installer.
    has_bundled_driver = (
        has_toolkit and toolkit and has_driver(toolkit) and not desired["nvidia_driver_version"]
    )
    is_needed = {
        "nvidia_driver": desired.wants("nvidia_driver")
        and (desired["nvidia_driver_installer"] or not has_bundled_driver),
        "cuda_toolkit": has_toolkit,
        "nsight_vse": desired.wants("nsight") and desired["nsight_vse_installer"],
        "visual_studio": desired.wants("visual_studio"),
    }
    for prefix in filter(is_needed.get, is_needed):
        if prefix in build.get("installers", {}):
            continue
        package = named_package(desired, prefix, NVIDIA, None)
        is_local = package is not None and not package.is_url
        if prefix == "visual_studio" and not (is_local and desired["visual_studio_offline"]):
            result.gaps.append(
                "Visual Studio's installer downloads from the internet, so a bundle can't hold it. Create an "
                "offline layout, name its installer in visual_studio_installer, and set visual_studio_offline: true."
            )
        elif is_local:
            result.notes.append(
                f"The file in {prefix}_installer is not copied into the bundle. "
                f"Keep the installer at the path that {prefix}_installer names."
            )
        else:
            result.gaps.append(
                f"The lock has no installer for {prefix}. Set {prefix}_installer to its URL. {_LOCK_AGAIN}"
            )
    return result


def _check_older_lock(build: Build) -> Completeness:
    """Check a lock of release 0.1.0, which has no facts about its hosts."""
    uses_nvidias_repository = any(
        row["nvidia"] for rows in build.get("packages", {}).values() for row in rows
    )
    if uses_nvidias_repository and not build.get("signing_key"):
        return Completeness([_NO_KEY])
    note = "An earlier release wrote the lock, so it is not known whether a wiped host needs more files."
    return Completeness(notes=[f"{note} To find out, run `debuglab lock` and `debuglab bundle` again."])
