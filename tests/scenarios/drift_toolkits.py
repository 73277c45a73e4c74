"""The drift matrix's rows for modules, CUDA_HOME and cuda_toolkit_exclusive. The conforming host has Lmod."""

from tests.scenarios.drift_linux import Row

CONFORMING = {
    "debuglab_profile": "server",
    "cuda_toolkit_version": "13.0",
    "cuda_toolkit_extra_versions": ["12.8"],
    "cuda_toolkit_libraries": False,
    "cuda_toolkit_modules": True,
    "cuda_toolkit_exclusive": True,
    **dict.fromkeys(("nvidia_driver_managed", "gpu_mode_managed"), False),
}
_OURS = "/etc/lmod/modules/cuda"
_ONLY_13 = {"cuda_toolkit_extra_versions": []}
_GONE = "test ! -e /usr/local/cuda-12.8"


def as_alice(script):
    return f"su - alice -c '{script}'"


def _is(release):
    return f'nvcc --version | grep "release {release}" && "$CUDA_HOME/bin/nvcc" --version | grep "release {release}"'


SWITCHES = as_alice(
    f"module load cuda && {_is('13.0')} && module switch cuda/13.0 cuda/12.8 && {_is('12.8')} &&"
    f" module unload cuda && nvcc --version | grep 13.0 && ! echo $PATH $LD_LIBRARY_PATH | grep cuda-12"
)
_NEEDS_IT = """mkdir -p /run/site/DEBIAN; cd /run
printf 'Package: site-solver\\nVersion: 1\\nArchitecture: all\\nDepends: cuda-nvcc-12-8\\n' >site/DEBIAN/control
dpkg-deb --build site 2>/dev/null; dpkg --install site.deb 2>/dev/null"""
ROWS = {
    "module-deleted": Row("toolkit.modules drift", SWITCHES, f"rm {_OURS}/12.8"),
    "default-module-edited": Row("toolkit.modules drift", SWITCHES, f"sed -i s/13.0/12.8/ {_OURS}/.modulerc"),
    "module-of-the-site-is-wrong": Row(
        "toolkit.modules blocked", SWITCHES, f"sed -i '/debuglab/d; /setenv/d' {_OURS}/12.8"
    ),
    "modules-by-hand": Row(
        "",
        SWITCHES,
        f"rm -r /etc/environment-modules; mv {_OURS} /usr/share/lmod/lmod/modulefiles\n"
        "sed -i /debuglab/d /usr/share/lmod/lmod/modulefiles/cuda/*",
    ),
    "modules-named-with-three-parts": Row(
        "",
        as_alice(f"module load cuda/13.0 && {_is('13.0')} && module load cuda/12.8 && {_is('12.8')}"),
        f"rm -r /etc/environment-modules; cd {_OURS}; sed -i /debuglab/d * .modulerc\n"
        "mv 13.0 13.0.2; mv 12.8 12.8.1; sed -i s/13.0/13.0.2/ .modulerc",
    ),
    "no-module-command": Row("toolkit.modules blocked", SWITCHES, "rm /etc/profile.d/lmod.sh"),
    "modules-unwanted": Row(
        "toolkit.modules drift",
        f"! {as_alice('module load cuda')}",
        variables={"cuda_toolkit_modules": False},
        group="b",
    ),
    "cuda-home-elsewhere": Row(
        "toolkit.default blocked",
        as_alice(_is("13.0")),
        "echo export CUDA_HOME=/usr/local/cuda-12.8 >/etc/profile.d/site.sh",
    ),
    "release-unlisted": Row(
        "toolkit.exclusive drift", f"{_GONE}; test ! -e {_OURS}/12.8", variables=_ONLY_13, group="c"
    ),
    "release-in-use": Row(
        "toolkit.exclusive blocked",
        _GONE,
        as_alice("module load cuda/12.8; setsid -f sleep infinity >/dev/null 2>&1 </dev/null"),
        _ONLY_13,
    ),
    "release-needed": Row("toolkit.exclusive blocked", _GONE, _NEEDS_IT, _ONLY_13),
}
