"""Check on Linux that each CUDA release has a working modulefile, and that unlisted releases are removed."""

from ...core.check import ABSENT, LINUX, PRESENT, Findings, blocked, check, drift, ok
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.host import Host
from . import exclusive, modulefiles

_MAX_PROCESSES_SHOWN = 5


@check(
    "toolkit.modules",
    role="cuda_toolkit",
    systems=LINUX,
    states=PRESENT + ABSENT,
    why="Users choose a CUDA release with `module load cuda/RELEASE`, and builds find that release "
    "through CUDA_HOME.",
)
def modules(desired: Desired, host: Host) -> Findings:
    changes = modulefiles.changes(desired, host)
    if not modulefiles.is_wanted(desired):
        if changes:
            yield drift("no modulefiles from debuglab", ", ".join(changes))
        return
    if not (releases := modulefiles.homes(desired, host)):
        return
    expected, failures = f"a module for CUDA {', '.join(releases)}", modulefiles.failures(desired, host)
    if changes:
        yield drift(expected, failures or [f"{path} is of a release that is gone" for path in changes])
    elif not host.read(modulefiles.Modules).has_command:
        yield blocked(
            expected, failures[0], "Install the package lmod (Lmod in EPEL) or environment-modules."
        )
    elif failures:
        folders = sorted({path.rpartition("/cuda/")[0] for path in modulefiles.all_files(desired, host)})
        remedy = (
            "Run `module show cuda` to see which modulefile is used. If the modulefile in use is not "
            f"from debuglab, remove it or put {' or '.join(folders)} first on MODULEPATH. If Lmod has a "
            "system cache, update the cache."
        )
        yield blocked(expected, failures, remedy)
    else:
        yield ok(expected, "each module loads, and sets the PATH and CUDA_HOME")


@check(
    "toolkit.exclusive",
    effects=(Effect.DISTURBS_JOBS,),
    role="cuda_toolkit",
    systems=LINUX,
    why="With cuda_toolkit_exclusive, debuglab removes each CUDA release that the inventory does not "
    "list, unless a package or a process still uses that release.",
)
def only_listed(desired: Desired, host: Host) -> Findings:
    expected = "only the listed releases"
    if exclusive.is_wanted(desired) and not exclusive.is_possible(desired):
        found = "cuda_toolkit_exclusive removes only NVIDIA's packages, and the toolkit has another source"
        yield blocked(expected, found, "Unset cuda_toolkit_exclusive for this host.")
    if (surplus := exclusive.surplus(desired, host)) is None:
        return
    for name, release in surplus.items():
        if release.needed_by:
            remedy = (
                f"Remove the packages that need CUDA {name}, or add {name} to cuda_toolkit_extra_versions."
            )
            yield blocked(expected, f"CUDA {name} is needed by {', '.join(release.needed_by)}", remedy)
        elif release.users:
            users = ", ".join(release.users[:_MAX_PROCESSES_SHOWN]) + " and more" * (
                len(release.users) > _MAX_PROCESSES_SHOWN
            )
            yield blocked(
                expected, f"CUDA {name} is in use by {users}", "Run again when these processes have ended."
            )
        else:
            yield drift(expected, f"also CUDA {name}")
    if not surplus:
        yield ok(expected, "no other release")
