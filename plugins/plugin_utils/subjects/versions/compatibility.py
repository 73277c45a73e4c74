"""Decide which CUDA toolkits a host's driver and GPUs can run."""

from contextlib import suppress
from dataclasses import dataclass

from ...core.desired import Desired
from ...core.host import Host, PciBus, Unobserved, cached_per_host
from ...core.tables import Generation, generation_of
from ...core.version import Version
from ...platform.linux.kernel import DriverFiles
from .releases import has_driver, toolkit_installer
from .selection import toolkit_in_use
from .toolkits import toolkit_release, toolkit_releases

_FIRST_WITH_MINOR_COMPATIBILITY = 11


@dataclass(frozen=True)
class Limits:
    family: str
    driver: Version | None  # None if the host has no driver yet; the driver then sets no limit
    newest_cuda: Version | None  # None without a driver, or if the driver is newer than toolkits.toml
    generations: tuple[Generation, ...]
    # Whether `driver` is the minimum version that must replace the host's older driver.
    is_replacement: bool = False

    def objection(self, toolkit: Version) -> str | None:
        """Return the reason why this toolkit version can't work with the host's driver or GPUs, or None if it can."""
        for generation in self.generations:
            if not generation.supports_toolkit(toolkit):
                return f"a {generation.name} GPU needs {generation.toolkits}"
        if self.newest_cuda and self.is_newer_than_driver(toolkit):
            minor_compatible = toolkit.major == self.newest_cuda.major >= _FIRST_WITH_MINOR_COMPATIBILITY
            if not minor_compatible:
                return f"driver {self.driver} runs CUDA up to {self.newest_cuda}"
        return None

    def is_newer_than_driver(self, toolkit: Version) -> bool:
        return self.newest_cuda is not None and toolkit.release > self.newest_cuda

    def fitting(self) -> list[Version]:
        """Return the CUDA releases that the driver and the GPUs fully support, newest first.

        Leave out releases that need minor-version compatibility, because NVIDIA does not promise it for the
        debugger.
        """
        versions = (release.version for release in reversed(toolkit_releases()))
        return [v for v in versions if not self.objection(v) and not self.is_newer_than_driver(v)]

    def suggest_fix(self, toolkit: Version) -> str:
        fixes = [f'set cuda_toolkit_version: "{version}"' for version in self.fitting()[:1]]
        release = toolkit_release(toolkit)
        if release and all(generation.supports_toolkit(toolkit) for generation in self.generations):
            fixes.append(f"upgrade to driver {release.driver(self.family)} or newer")
        return (
            f"To fix this, {', or '.join(fixes)}."
            if fixes
            else "No CUDA toolkit supports both this driver and all of the host's GPUs."
        )


def newest_cuda_for(driver: Version, family: str) -> Version | None:
    releases = toolkit_releases()
    if driver.major > releases[-1].driver(family).major:
        return None
    # A version that names only a branch, such as 570, means the newest driver of that branch.
    supported = [r for r in releases if r.driver(family).parts[: len(driver.parts)] <= driver.parts]
    return supported[-1].version if supported else Version.parse("7.5")


@cached_per_host
def limits_of(desired: Desired, host: Host) -> Limits:
    """Return the driver version and the GPU generations that limit which CUDA toolkits a host can run.

    Use the driver version that the inventory asks for. If the inventory names none, use the installed driver.
    """
    driver = desired.version("nvidia_driver_version") if desired.wants("nvidia_driver") else None
    newest_cuda = None
    found: list[Generation | None] = []
    with suppress(Unobserved):
        found = [generation_of(device.device_id) for device in host.read(PciBus).gpus]
    with suppress(Unobserved):
        found = [gpu.generation for gpu in host.gpus]
        running = host.smi.driver_version
        if running and (driver is None or running.matches(driver)):
            driver, newest_cuda = running, host.smi.cuda_version
    if driver is None and desired.wants("nvidia_driver"):
        # Read the version from the library file, because nvidia-smi works with a new driver only after the reboot.
        with suppress(Unobserved):
            driver = host.read(DriverFiles).library
    if driver and not newest_cuda:
        newest_cuda = newest_cuda_for(driver, host.family)
    limits = Limits(host.family, driver, newest_cuda, tuple(dict.fromkeys(filter(None, found))))
    if host.family == "windows" and (needed := _driver_to_upgrade_to(desired, host, limits)):
        return Limits(host.family, needed, newest_cuda_for(needed, host.family), limits.generations, True)
    return limits


def _driver_to_upgrade_to(desired: Desired, host: Host, now: Limits) -> Version | None:
    """Return the Windows driver version to upgrade to for the toolkit, or None if there should be no upgrade.

    An upgrade happens only if the host's driver is older than the toolkit's driver, the inventory sets no driver
    version, and an installer is available.
    """
    can_upgrade = desired.wants("nvidia_driver") and not desired["nvidia_driver_version"]
    if not (now.driver and can_upgrade and desired.wants("cuda_toolkit")):
        return None
    installed = toolkit_in_use(desired, host)
    asked = installed.version if installed else desired.version("cuda_toolkit_version")
    candidates = [
        release
        for release in toolkit_releases()
        if (release.version.matches(asked.release) if asked else toolkit_installer(release.version))
        and all(
            generation.supports_toolkit(release.version)
            and release.windows_driver.major <= (generation.last_driver or release.windows_driver).major
            for generation in now.generations
        )
    ]
    if any(release.windows_driver <= now.driver for release in candidates):
        return None
    reachable = [
        r for r in candidates if has_driver(r.version) or (asked and desired["nvidia_driver_installer"])
    ]
    return reachable[-1].windows_driver if reachable else None
