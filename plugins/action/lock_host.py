"""List the files that provisioning downloads for one host, so that the lock file can record their exact versions.

The host is not changed, and need not be provisioned.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.download import Download
from ..plugin_utils.core.downloads import Downloader
from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.host import Host
from ..plugin_utils.core.redaction import without_login
from ..plugin_utils.platform.linux.packages import Packages
from ..plugin_utils.platform.linux.transaction import Transaction
from ..plugin_utils.rebuild.completeness import missing_packages
from ..plugin_utils.rebuild.lock import Build, follow
from ..plugin_utils.rebuild.roots import roots_of
from ..plugin_utils.rebuild.versions import driver_among, release_among
from ..plugin_utils.rebuild.wiped import lasting_facts, wiped_host
from ..plugin_utils.rollout.preparation import choose_transactions, roles_needing_packages, sources_of
from ..plugin_utils.run.packages import PackageAction, manager_options
from ..plugin_utils.subjects.conda.request import conda_plan, folder_owner
from ..plugin_utils.subjects.conda.source import record_for
from ..plugin_utils.subjects.driver.windows import driver_package
from ..plugin_utils.subjects.lock.checks import platform_name
from ..plugin_utils.subjects.registry import ROLES, judge
from ..plugin_utils.subjects.repositories import package_roles
from ..plugin_utils.subjects.repositories.sources import Sources
from ..plugin_utils.subjects.toolkit import toolkit_package, vse_package
from ..plugin_utils.subjects.versions.selection import uses_conda
from ..plugin_utils.subjects.versions.windows_stack import stack_of


class ActionModule(PackageAction):
    FOLLOWS_LOCK = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = self.desired()
        desired, host = self.observe(given)
        judgement = judge(desired, host, ["cuda_toolkit"])
        if judgement.refused:
            raise UserError(
                " ".join(f"{f.id}: {f.found}. {f.remedy}" for f in judgement.obstacles["cuda_toolkit"])
            )
        facts = lasting_facts(desired, host)
        facts["skipped_roles"] = [role for role in ROLES if given.manages(role) and not desired.manages(role)]
        build: Build = {"platform": platform_name(host), "driver": None, "toolkit": None}
        if host.family == "windows":
            return {"build": build | self._installers(desired, host), "facts": facts, "notes": []}
        for role in [*package_roles(desired, host), *["debug_firewall"] * desired.wants("debug_firewall")]:
            self._add_packages(build, desired, host, role)
            # If the host has no driver yet, the toolkit must fit the driver that it will get.
            chosen = {"nvidia_driver_version": build["driver"], "cuda_toolkit_version": build["toolkit"]}
            desired = replace(desired, values={**desired.values, **{k: v for k, v in chosen.items() if v}})
        if uses_conda(desired):
            self._add_conda(build, desired, host)
        if "packages" not in build:  # conda packages work on any distribution
            build |= {"platform": f"linux {host.system.machine}", "glibc": str(host.system.glibc)}
            return {"build": build, "facts": facts, "notes": []}
        try:
            self._add_for_wiped_host(build, desired, host, wiped_host(facts))
        except UserError as error:
            # The lock is still of use for the host as it is, so only `debuglab bundle` fails for this.
            facts["error"] = self.clean(f"This host can't be rebuilt after it is wiped: {error}")
        notes = [*filter(None, [facts.get("error")]), *_unlocked_packages(build, host)]
        return {"build": build, "facts": facts, "notes": notes}

    def _add_packages(self, build: Build, desired: Desired, host: Host, role: str) -> None:
        sources = sources_of(desired, host, [role])
        due = self.choose_packages(desired, host, [role]).get(role, Transaction())
        roots = roots_of(desired, host, role, due, sources)
        files = self._lock_with_dependencies(
            build, role, manager_options(desired, host, sources), sources, roots, due.pin
        )
        if role == "nvidia_driver":
            build["driver"] = driver_among([file for file in files if file["name"] in roots])
        elif role == "cuda_toolkit":
            build["toolkit"] = release_among(files, desired, host)

    def _add_for_wiped_host(self, build: Build, desired: Desired, host: Host, wiped: Host) -> None:
        """Add to `build` the files that provision.yml would download after a new installation of the host's system.

        `wiped` describes the newly installed host, which needs files that the current host does not need.
        """
        desired = replace(follow(desired, build), build=None)
        roles = roles_needing_packages(desired, wiped, ROLES)
        # The host reads its repositories as they are now, and also downloads the key that it would need.
        sources = replace(sources_of(desired, host, roles), signing=sources_of(desired, wiped, roles).signing)
        options = manager_options(desired, host, sources, build.get("signing_key", ""))
        offers = self.available_packages(desired, wiped, roles, options, sources.url)
        if self.signing_key:
            build["signing_key"] = self.signing_key
        locked = {(row["name"], row["version"]) for rows in build["packages"].values() for row in rows}
        # A locked package keeps its version, except that each kernel needs its own version of the headers.
        fixed = {name for name, __ in locked if not name.startswith("kernel")}
        offers = [o for o in offers if o.name not in fixed or (o.name, o.version) in locked]
        for role, transaction in choose_transactions(desired, wiped, roles, lambda role: offers).items():
            roots = dict(transaction.install)
            if role == "nvidia_driver":
                roots |= dict.fromkeys(self._installed_compilers(options) & {o.name for o in offers}, "")
            if missing_packages(Transaction(roots), build["packages"][role]):
                self._lock_with_dependencies(build, role, options, sources, roots, transaction.pin)

    def _installed_compilers(self, options: Mapping[str, Any]) -> set[str]:
        """Return packages such as gcc-12. A kernel may accept only modules from the gcc that built it."""
        installed = self.call("package_closure", {"manager": options["manager"]})["installed"]
        return set(re.findall(r"(?m)^(gcc-[0-9]+) ", "\n".join(installed)))

    def _lock_with_dependencies(
        self,
        build: Build,
        role: str,
        options: dict[str, Any],
        sources: Sources,
        roots: Mapping[str, str],
        pin: str,
    ) -> list[dict[str, Any]]:
        answer = self.call("package_closure", options | {"roots": roots, "pin": pin, "url": sources.url})
        files = [{**file, "url": without_login(file["url"])} for file in answer["packages"]]
        by_role = build.setdefault("packages", {})
        distinct = {file["sha256"]: file for file in (*by_role.get(role, ()), *files)}
        by_role[role] = sorted(distinct.values(), key=lambda file: (file["name"], file["version"]))
        if answer["signing_key"]:
            build["signing_key"] = answer["signing_key"]
        return files

    def _add_conda(self, build: Build, desired: Desired, host: Host) -> None:
        plan = conda_plan(desired, host, folder_owner(desired))
        if plan and plan["packages"]:
            look = self.call("conda_folder", plan)
            build["conda"] = record_for(desired, plan["packages"], plan["releases"], look)
            if desired["cuda_toolkit_source"] == "conda":
                build["toolkit"] = build["conda"]["cuda"]

    def _installers(self, desired: Desired, host: Host) -> Build:
        """Lock the installers. Visual Studio is left out, because its installer downloads the newest version."""
        toolkit = stack_of(desired, host).toolkit
        has_toolkit = desired.wants("cuda_toolkit") and desired["cuda_toolkit_source"] == "packages"
        packages = {
            "nvidia_driver": desired.wants("nvidia_driver") and driver_package(desired, host),
            "cuda_toolkit": has_toolkit and toolkit_package(desired, host),
            "nsight_vse": desired.wants("nsight") and vse_package(desired),
        }
        downloader, installers = replace(Downloader.of(desired), bundle=None), {}
        for prefix, package in packages.items():
            if package and package.is_url:
                sha256 = package.sha256 or self._checksum(downloader, package.source)
                if without_login(package.source) != package.source:  # the lock's URL will have no login
                    downloader.fetch([Download(package.source, sha256)], self.say)
                installers[prefix] = {"url": without_login(package.source), "sha256": sha256, "size": None}
        return {"installers": installers, "toolkit": str(toolkit) if has_toolkit and toolkit else None}

    def _checksum(self, downloader: Downloader, url: str) -> str:
        self.say(f"downloading {Download(url, '').name} to compute its checksum")
        return downloader.learn_checksum(url)


def _unlocked_packages(build: Build, host: Host) -> list[str]:
    locked = {row["name"] for rows in build["packages"].values() for row in rows}
    installed = {name.partition(":")[0] for name in host.read(Packages).names}
    others = sorted(name for name in installed - locked if re.search("nvidia|cuda|nsight", name))
    note = f"No role installs these packages, so a rebuilt host will not have them: {', '.join(others)}"
    return [note] if others else []
