"""What this machine shows for or against a cause. A look reads a few files and runs nothing."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.causes import Entry

_SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
_LIBRARY_FOLDERS = ("usr/lib/*-linux-gnu", "usr/lib/*-linux-gnu/nvidia/current", "usr/lib64", "usr/lib")


class Look(NamedTuple):
    fits: bool
    seen: str


def _either(fits: bool, yes: str, no: str) -> Look:
    return Look(fits, yes if fits else no)


class Machine:
    """A method that is named for a cause gives None where it can't tell."""

    def __init__(self, root: Path = Path("/"), *, is_origin: bool = False) -> None:
        """`is_origin` says that the message is known to be from this machine."""
        self._root, self._is_origin = root, is_origin

    def ranked(self, entries: Iterable[Entry]) -> list[tuple[Entry, Look | None]]:
        """A look moves a cause up or down, and never takes it off the list."""
        looks = [(entry, self._look(entry.id)) for entry in entries]
        return sorted(looks, key=lambda pair: 1 if pair[1] is None else 0 if pair[1].fits else 2)

    def _look(self, cause: str) -> Look | None:
        # A machine with no NVIDIA GPU is hardly the one that a pasted message of the driver's came from.
        if cause in _OF_THE_TOOLS or (cause in _OF_THE_DRIVER and (self._is_origin or self._has_gpu)):
            with suppress(OSError):
                return (_OF_THE_TOOLS | _OF_THE_DRIVER)[cause](self)
        return None

    def _read(self, name: str) -> str:
        return (self._root / name).read_text(errors="replace")

    @cached_property
    def _has_gpu(self) -> bool:
        with suppress(OSError):
            vendors = self._root.glob("sys/bus/pci/devices/*/vendor")
            return any(vendor.read_text().strip() == "0x10de" for vendor in vendors)
        return False

    def _is_loaded(self, module: str) -> bool:
        return (self._root / "sys/module" / module).is_dir()

    def _in_container(self) -> bool:
        return any((self._root / mark).exists() for mark in (".dockerenv", "run/.containerenv"))

    def _has_devices(self) -> bool:
        return any((self._root / device).exists() for device in ("dev/nvidiactl", "dev/dxg"))

    def _module_version(self) -> str:
        return self._read("sys/module/nvidia/version").strip()

    def _library_versions(self) -> set[str]:
        links = (link for folder in _LIBRARY_FOLDERS for link in self._root.glob(f"{folder}/libcuda.so.1"))
        return {
            found[1] for link in links if (found := re.search(r"\.so\.(\d+\.[\d.]+)$", link.resolve().name))
        }

    def driver_not_loaded(self) -> Look | None:
        # That it is not loaded fits every rival too, so that decides nothing.
        return Look(False, "the nvidia module is loaded") if self._is_loaded("nvidia") else None

    def driver_too_old(self) -> Look | None:
        return (
            None
            if self._has_devices()
            else Look(False, "there is no /dev/nvidiactl, and so no driver at work")
        )

    def module_missing(self) -> Look:
        kernel = self._read("proc/sys/kernel/osrelease").strip()
        built = re.search(r"/nvidia(-current|-open)?\.ko", self._read(f"lib/modules/{kernel}/modules.dep"))
        return _either(not built, f"kernel {kernel} has no nvidia module", f"kernel {kernel} has the module")

    def secure_boot(self) -> Look | None:
        if self._is_loaded("nvidia"):
            return Look(False, "the nvidia module is loaded")
        # Secure Boot being on proves nothing: the module may be signed.
        is_on = (self._root / _SECURE_BOOT).exists() and self._read(_SECURE_BOOT).endswith("\x01")
        return None if is_on else Look(False, "Secure Boot is off")

    def nouveau(self) -> Look:
        return _either(self._is_loaded("nouveau"), "nouveau is loaded", "nouveau is not loaded")

    def needs_open_module(self) -> Look | None:
        is_open = "Open Kernel Module" in self._read("proc/driver/nvidia/version")
        return Look(False, "the open module is loaded") if is_open else None

    def needs_proprietary_module(self) -> Look | None:
        return None if self.needs_open_module() else Look(False, "the proprietary module is loaded")

    def driver_mismatch(self) -> Look | None:
        module, libraries = self._module_version(), self._library_versions()
        if not libraries:
            return None
        seen = f"the kernel module is {module}, and libcuda is {', '.join(sorted(libraries))}"
        return Look(module not in libraries, seen)

    def compat_library(self) -> Look:
        folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
        for settings in self._root.glob("etc/ld.so.conf.d/*.conf"):
            folders += settings.read_text(errors="replace").split()
        compat = next((folder for folder in folders if re.search(r"cuda[^/]*/compat", folder)), None)
        return _either(
            bool(compat), f"{compat} is on the library path", "no compat folder is on the library path"
        )

    def no_visible_device(self) -> Look | None:
        value = os.environ.get("CUDA_VISIBLE_DEVICES")
        if value is None:
            return None
        return None if re.match(r"\d|GPU-|MIG-", value) else Look(True, f"CUDA_VISIBLE_DEVICES is '{value}'")

    def device_permissions(self) -> Look | None:
        device = self._root / "dev/nvidiactl"
        if not device.exists():
            return None
        return _either(
            not os.access(device, os.R_OK | os.W_OK),
            "you can't open /dev/nvidiactl",
            "you can open /dev/nvidiactl",
        )

    def uvm_module(self) -> Look | None:
        lacks = self._is_loaded("nvidia") and not self._is_loaded("nvidia_uvm")
        return Look(True, "nvidia is loaded, and nvidia_uvm is not") if lacks else None

    def container_without_gpu(self) -> Look | None:
        if not self._in_container():
            return None
        lacks = not self._has_devices()
        return _either(lacks, "this container has no /dev/nvidiactl", "this container has the GPU's devices")

    def container_lost_devices(self) -> Look | None:
        return Look(True, "this is a container") if self._in_container() else None

    def nvcc_not_found(self) -> Look:
        if found := shutil.which("nvcc"):
            return Look(False, f"nvcc is {found}")
        elsewhere = sorted(self._root.glob("usr/local/cuda*/bin/nvcc"))
        return Look(True, "nvcc is not on the PATH" + (f", but there is {elsewhere[0]}" if elsewhere else ""))


_Looks = dict[str, Callable[[Machine], Look | None]]
_OF_THE_TOOLS: _Looks = {"nvcc_not_found": Machine.nvcc_not_found}
_OF_THE_DRIVER: _Looks = {
    "compat_library_too_old": Machine.compat_library,
    "compat_library_unsupported": Machine.compat_library,
    "container_lost_devices": Machine.container_lost_devices,
    "container_without_gpu": Machine.container_without_gpu,
    "device_permissions": Machine.device_permissions,
    "driver_mismatch": Machine.driver_mismatch,
    "driver_not_loaded": Machine.driver_not_loaded,
    "driver_too_old": Machine.driver_too_old,
    "module_missing": Machine.module_missing,
    "needs_open_module": Machine.needs_open_module,
    "needs_proprietary_module": Machine.needs_proprietary_module,
    "no_driver": Machine.driver_not_loaded,
    "no_visible_device": Machine.no_visible_device,
    "nouveau": Machine.nouveau,
    "secure_boot": Machine.secure_boot,
    "uvm_module": Machine.uvm_module,
}
