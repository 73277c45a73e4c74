"""Work out one host's build for the lock. It changes nothing, so the host can be bare or finished."""

from dataclasses import replace
from typing import Any

from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.download import Download
from ..plugin_utils.core.downloads import Downloader
from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.host import Host
from ..plugin_utils.core.redaction import without_login
from ..plugin_utils.platform.linux.transaction import Transaction
from ..plugin_utils.rebuild.lock import Build
from ..plugin_utils.rebuild.roots import roots_of
from ..plugin_utils.rebuild.versions import driver_among, release_among
from ..plugin_utils.rollout.preparation import sources_of
from ..plugin_utils.run.packages import PackageAction, manager_options
from ..plugin_utils.subjects.conda.request import conda_plan, folder_owner
from ..plugin_utils.subjects.conda.source import record_for
from ..plugin_utils.subjects.driver.windows import driver_package
from ..plugin_utils.subjects.gpu.scope import for_host
from ..plugin_utils.subjects.lock.checks import platform_name
from ..plugin_utils.subjects.registry import judge
from ..plugin_utils.subjects.repositories import package_roles
from ..plugin_utils.subjects.toolkit import toolkit_package, vse_package
from ..plugin_utils.subjects.versions.selection import uses_conda
from ..plugin_utils.subjects.versions.windows_stack import stack_of


class ActionModule(PackageAction):
    FOLLOWS_LOCK = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        desired = self.desired()
        host = self.survey(desired)
        desired = for_host(desired, host)
        judgement = judge(desired, host, ["cuda_toolkit"])
        if judgement.refused:
            raise UserError(
                " ".join(f"{f.id}: {f.found}. {f.remedy}" for f in judgement.obstacles["cuda_toolkit"])
            )
        build: Build = {"platform": platform_name(host), "driver": None, "toolkit": None}
        if host.family == "windows":
            return {"build": build | self._installers(desired, host)}
        for role in [*package_roles(desired, host), *["debug_firewall"] * desired.wants("debug_firewall")]:
            self._add_packages(build, desired, host, role)
            # On a bare host the toolkit is chosen for the driver that it will get.
            chosen = {"nvidia_driver_version": build["driver"], "cuda_toolkit_version": build["toolkit"]}
            desired = replace(desired, values={**desired.values, **{k: v for k, v in chosen.items() if v}})
        if uses_conda(desired):
            self._add_conda(build, desired, host)
        if "packages" not in build:  # conda's serve any distribution
            build |= {"platform": f"linux {host.system.machine}", "glibc": str(host.system.glibc)}
        return {"build": build}

    def _add_packages(self, build: Build, desired: Desired, host: Host, role: str) -> None:
        sources = sources_of(desired, host, [role])
        due = self.choose_packages(desired, host, [role]).get(role, Transaction())
        roots = roots_of(desired, host, role, due, sources)
        asked = {"roots": roots, "pin": due.pin, "url": sources.url}
        answer = self.call("package_closure", manager_options(desired, host, sources) | asked)
        files = [{**file, "url": without_login(file["url"])} for file in answer["packages"]]
        build.setdefault("packages", {})[role] = sorted(
            files, key=lambda file: (file["name"], file["version"])
        )
        if answer["signing_key"]:
            build["signing_key"] = answer["signing_key"]
        if role == "nvidia_driver":
            build["driver"] = driver_among([file for file in files if file["name"] in roots])
        elif role == "cuda_toolkit":
            build["toolkit"] = release_among(files, desired, host)

    def _add_conda(self, build: Build, desired: Desired, host: Host) -> None:
        plan = conda_plan(desired, host, folder_owner(desired))
        if plan and plan["packages"]:
            look = self.call("conda_folder", plan)
            build["conda"] = record_for(desired, plan["packages"], plan["releases"], look)
            if desired["cuda_toolkit_source"] == "conda":
                build["toolkit"] = build["conda"]["cuda"]

    def _installers(self, desired: Desired, host: Host) -> Build:
        """Visual Studio is left out: its bootstrapper installs whatever is newest, from the internet."""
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
                if without_login(package.source) != package.source:  # the lock's URL alone may not do
                    downloader.fetch([Download(package.source, sha256)], self.say)
                installers[prefix] = {"url": without_login(package.source), "sha256": sha256, "size": None}
        return {"installers": installers, "toolkit": str(toolkit) if has_toolkit and toolkit else None}

    def _checksum(self, downloader: Downloader, url: str) -> str:
        self.say(f"fetching {Download(url, '').name} to learn its checksum")
        return downloader.learn_checksum(url)
