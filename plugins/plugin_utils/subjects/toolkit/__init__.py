"""Manage the CUDA toolkit.

The toolkit comes from packages, conda-forge or NVIDIA's installer, or is already installed.
"""

from ...core.subject import Prerequisite, Subject
from ..conda import conda_defaults
from ..versions import nsight_source, uses_conda
from . import exclusive, linux_plan, modulefiles, snapshot, toolkit_packages, windows, windows_plan
from .toolkit_packages import damaged_parts, has_tools_without_nvcc, installed_releases, lacking
from .toolkit_packages import request as package_request
from .windows import TOOL_COMPONENTS, missing_tools, toolkit_package, tools_from_toolkit, vse_package


def _source_is(*sources: str) -> Prerequisite:
    return Prerequisite(
        f"cuda_toolkit_source: {' or '.join(sources)}",
        lambda desired: desired["cuda_toolkit_source"] in sources,
    )


SUBJECT = Subject(
    role="cuda_toolkit",
    order=30,
    profiles=("local", "debug_host", "server"),
    profile_defaults={"local": {"cuda_toolkit_source": "conda"}},
    implies=conda_defaults,
    prerequisites={
        "linux": {
            # The nsight role uses these two variables too.
            "cuda_toolkit_prefix": Prerequisite("cuda_toolkit_source: conda", uses_conda),
            "cuda_toolkit_extra_versions": Prerequisite(
                "cuda_toolkit_source: packages",
                lambda desired: "packages" in (desired["cuda_toolkit_source"], nsight_source(desired)),
            ),
            "cuda_toolkit_path": _source_is("existing"),
            "cuda_toolkit_libraries": _source_is("packages", "conda"),
        }
    },
    needs_root=lambda desired: toolkit_packages.from_packages(desired) or modulefiles.is_wanted(desired),
    probes=("repositories", "files", "kernels", "driver_files", "compilers", "package_files"),
    probes_when=toolkit_packages.from_packages,
    survey={
        "linux": lambda desired: {
            "toolkit_path": desired["cuda_toolkit_path"],
            "modules": modulefiles.is_wanted(desired),
            "listed_releases": exclusive.listed_releases(desired),
        },
        "windows": windows.survey_arguments,
    },
    plans={"linux": linux_plan.plan, "windows": windows_plan.plan},
    packages=toolkit_packages.toolkit_request,
    undo=linux_plan.undo,
    snapshot={"linux": snapshot.on_linux, "windows": snapshot.on_windows},
    snapshot_trials={"cuda_toolkit_libraries": (True, False)},
)
