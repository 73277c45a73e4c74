"""Parse the output of `nvidia-smi -q -x` into dataclasses.

The parser supports schemas v7 to v13, from Linux and Windows. A field that a GPU does not report is None.
"""

import re
from dataclasses import dataclass
from typing import Generic, TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...module_utils.gpu_modes import Identity
from .errors import UserError
from .tables import Generation, generation_of
from .version import Version

T = TypeVar("T")

_SWITCH = {"enabled": True, "yes": True, "disabled": False, "no": False}
_NO_VALUE = re.compile(r"\[?(N/A|Not Supported|Not Found|Unknown Error|Insufficient Perm|Requested func)|$")
_UNUSED_ELEMENTS = re.compile(
    r"<(supported_clocks|accounted_processes|(?:module|gpu_memory)_power_readings|\w*clocks|clocks_\w+"
    r"|temperature|\w+_stats|\w+_power_draw|power_(?!readings|limit)\w+"
    r"|aggregate|clock_policy|supported_gpu_target_temp|pcie_gen|pci_bridge_chip|serial|pdi"
    r"|\w+_part_number|ibmnpu|gpu_operation_mode|dram_encryption_mode|\w+_bit_retirement|capabilities"
    r"|platformInfo|inforom_\w+|row_remapper_histogram|\w+_memory_usage(?<!fb_memory_usage))>"
)
_WATTS = re.compile(r"[0-9]{1,6}(\.[0-9]+)?")
_PROCESS_NAME = re.compile(r"(?<=<process_name>)[^<]*")
# If an active GPU uses this much memory but lists no process, a process in another container is using the GPU.
_HIDDEN_JOB_MIB = 256
# These desktop programs open a compute context for video, so nvidia-smi lists them with type C+G. A CUDA program that
# draws graphics is also C+G, so debuglab must check the name as well as the type.
_DESKTOP = re.compile(r"gnome-(remote-desktop|shell)|Xorg|Xwayland|kwin|firefox|chrom(e|ium)\b|nxnode")


@dataclass(frozen=True, slots=True)
class Mode(Generic[T]):
    """The current value of a GPU setting, and the value that it will have after the next reboot."""

    current: T | None
    pending: T | None


@dataclass(frozen=True, slots=True)
class GpuProcess:
    pid: int
    kind: str  # C (compute), G (graphics) or M (MPS); several types are joined by +
    name: str


@dataclass(frozen=True, slots=True)
class Power:
    """The power limits of a GPU, in watts."""

    limit: float | None = None  # the configured limit; the chassis can enforce a lower limit
    default: float | None = None
    lowest: float | None = None
    highest: float | None = None


@dataclass(frozen=True, slots=True)
class Health:
    uncorrectable_errors: int | None  # the number of ECC errors since the driver was loaded
    # True if the repair of a memory row, page, channel or TPC takes effect only after a GPU reset.
    repair_pending: bool | None
    remap_failed: bool | None
    recovery_action: str | None
    link_width: int | None
    max_link_width: int | None
    # True in a performance state slower than P2. A GPU that runs a job is in P0, P1 or P2.
    saving_power: bool
    is_passed_through: bool  # True if the GPU is passed through to a virtual machine
    fabric_state: str | None  # Not Started, In Progress or Completed; None without an NVLink fabric
    fabric_status: str | None  # meaningful only when fabric_state is Completed
    fabric_health: str | None


@dataclass(frozen=True, slots=True)
class Gpu:
    index: int
    name: str
    brand: str | None
    uuid: str | None
    bus_id: str
    device_id: int | None
    vbios: str | None
    driver_model: Mode[str]
    ecc: Mode[bool]
    mig: Mode[bool]
    mig_devices: int
    persistence: bool | None
    compute_mode: str | None  # default, exclusive_process or prohibited
    display_active: bool | None
    display_attached: bool | None  # data-centre GPUs without a display also report Yes
    virtual: bool
    memory_used_mib: int | None
    utilization: int | None
    processes: tuple[GpuProcess, ...]
    health: Health
    hides_processes: bool = False  # True if nvidia-smi prints N/A or an error instead of the process list
    power: Power = Power()

    @property
    def label(self) -> str:
        return f"GPU {self.index} ({self.name})"

    @property
    def identity(self) -> Identity:
        """Return the index, UUID, bus address and name, by which the inventory can select this GPU."""
        return Identity(self.index, self.uuid or "", self.bus_id, self.name)

    @property
    def generation(self) -> Generation | None:
        return generation_of(self.device_id, self.name)

    @property
    def jobs(self) -> tuple[GpuProcess, ...]:
        """Return the processes that run compute jobs on this GPU.

        Under WDDM, nvidia-smi lists every desktop window with type C+G, so C+G processes do not count as jobs in WDDM
        mode.
        """
        is_wddm = self.driver_model.current == "WDDM"
        return tuple(
            process
            for process in self.processes
            if process.kind != "G"
            and not (process.kind == "C+G" and (is_wddm or _DESKTOP.match(process.name)))
        )

    @property
    def has_hidden_job(self) -> bool:
        loaded = bool(self.utilization) and (self.memory_used_mib or 0) >= _HIDDEN_JOB_MIB
        return loaded and not self.processes and not self.display_active

    @property
    def under_mps(self) -> bool:
        return any("M" in process.kind or "nvidia-cuda-mps" in process.name for process in self.processes)


@dataclass(frozen=True, slots=True)
class Smi:
    driver_version: Version | None
    # The newest CUDA version that the driver supports. This is not the version of an installed toolkit.
    cuda_version: Version | None
    gpus: tuple[Gpu, ...]


def parse_smi(xml: str | bytes) -> Smi:
    """Parse the output of `nvidia-smi -q -x`. Bytes may have a BOM or be UTF-16; the XML parser decodes them."""
    try:
        root = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f"not the whole output of `nvidia-smi -q -x`: {error}") from error
    if root.tag != "nvidia_smi_log":
        raise UserError(f"not the output of `nvidia-smi -q -x`: its root element is <{root.tag}>")
    return Smi(
        Version.find(_text(root, "kmd_version") or _text(root, "driver_version") or ""),
        Version.find(_text(root, "cuda_umd_version") or _text(root, "cuda_version") or ""),
        tuple(_gpu(index, element) for index, element in enumerate(root.findall("gpu"))),
    )


def condense(xml: str) -> str:
    """Return nvidia-smi's XML in a smaller form for storage.

    Remove the warnings around the XML, the large elements that debuglab never reads, and the arguments of processes.
    """
    end = xml.rfind("</nvidia_smi_log>")
    position = max(xml.find("<nvidia_smi_log"), 0)
    xml = xml if end < 0 else xml[:end] + "</nvidia_smi_log>"
    kept = []
    while unused := _UNUSED_ELEMENTS.search(xml, position):
        closing = xml.find(f"</{unused[1]}>", unused.end())
        if closing < 0:
            break
        kept.append(xml[position : unused.start()])
        position = closing + len(unused[1]) + 3
    kept.append(xml[position:])
    text = "".join(kept).replace("\t", "").replace("\r", "").replace("\n", "")
    return _PROCESS_NAME.sub(lambda name: _program(name[0]), text)


def _program(command_line: str) -> str:
    """Return only the program's name from a command line, because the arguments can contain a secret."""
    match = re.match(r"[A-Za-z]:\\.*?\.exe|\S*", command_line.strip(), re.IGNORECASE)
    return re.split(r"[\\/]", match[0] if match else "")[-1]


def _find(element: Element, path: str) -> Element | None:
    # Find one tag at a time, because ElementTree does not use its fast C code for a path with a slash.
    found: Element | None = element
    for tag in path.split("/"):
        found = None if found is None else found.find(tag)
    return found


def _text(element: Element, path: str) -> str | None:
    found = _find(element, path)
    text = "" if found is None else (found.text or "").strip()
    return None if _NO_VALUE.match(text) else text


def _switch(element: Element, path: str) -> bool | None:
    return _SWITCH.get((_text(element, path) or "").lower())


def _number(element: Element, path: str) -> int | None:
    match = re.match(r"[0-9]{1,18}", _text(element, path) or "")
    return int(match[0]) if match else None


def _children(element: Element, tag: str) -> list[Element]:
    parent = element.find(tag)
    return [] if parent is None else list(parent)


def _gpu(index: int, gpu: Element) -> Gpu:
    pci_id = re.fullmatch(r"(?:0x)?([0-9a-f]{4})10de", (_text(gpu, "pci/pci_device_id") or "").lower())
    attached = _switch(gpu, "display_attached")
    return Gpu(
        index=index,
        name=_text(gpu, "product_name") or "unnamed GPU",
        brand=_text(gpu, "product_brand"),
        uuid=_text(gpu, "uuid"),
        bus_id=gpu.get("id", ""),
        device_id=int(pci_id[1], 16) if pci_id else None,
        vbios=_text(gpu, "vbios_version"),
        driver_model=Mode(_text(gpu, "driver_model/current_dm"), _text(gpu, "driver_model/pending_dm")),
        ecc=Mode(_switch(gpu, "ecc_mode/current_ecc"), _switch(gpu, "ecc_mode/pending_ecc")),
        mig=Mode(_switch(gpu, "mig_mode/current_mig"), _switch(gpu, "mig_mode/pending_mig")),
        mig_devices=len(_children(gpu, "mig_devices")),
        persistence=_switch(gpu, "persistence_mode"),
        compute_mode=(_text(gpu, "compute_mode") or "").lower().replace(" ", "_") or None,
        display_active=_switch(gpu, "display_active"),
        display_attached=_switch(gpu, "display_mode") if attached is None else attached,
        virtual=(_text(gpu, "gpu_virtualization_mode/virtualization_mode") or "").upper() == "VGPU",
        memory_used_mib=_number(gpu, "fb_memory_usage/used"),
        utilization=_number(gpu, "utilization/gpu_util"),
        processes=tuple(
            GpuProcess(
                _number(process, "pid") or 0,
                _text(process, "type") or "C",
                _program(_text(process, "process_name") or ""),
            )
            for process in _children(gpu, "processes")
        ),
        health=_health(gpu),
        hides_processes=(gpu.findtext("processes", "N/A")).strip() not in ("", "None"),
        power=_power(gpu),
    )


def _power(gpu: Element) -> Power:
    """Return the GPU's power limits.

    Schema v12 renamed the elements, and added separate elements for a whole Grace Hopper module.
    """
    is_old = gpu.find("gpu_power_readings") is None
    block = "power_readings" if is_old else "gpu_power_readings"

    def watts(kind: str) -> float | None:
        match = _WATTS.match(_text(gpu, f"{block}/{kind}power_limit") or "")
        return float(match[0]) if match else None

    limit, current = watts("" if is_old else "requested_"), watts("current_")
    # A chassis can only lower the limit. So if the requested limit is below the current limit, the request is not in
    # effect.
    limit = max(limit, current) if limit and current else limit
    return Power(limit, watts("default_"), watts("min_"), watts("max_"))


def _health(gpu: Element) -> Health:
    volatile = _find(gpu, "ecc_errors/volatile")
    counts = []
    if volatile is not None:
        paths = ["double_bit/total", *(child.tag for child in volatile if "_uncorrectable" in child.tag)]
        counts = [count for path in paths if (count := _number(volatile, path)) is not None]
    repairs = [
        waiting
        for path in (
            "remapped_rows/remapped_row_pending",
            "retired_pages/pending_retirement",
            "retired_pages/pending_blacklist",
            "ecc_errors/channel_repair_pending",
            "ecc_errors/tpc_repair_pending",
        )
        if (waiting := _switch(gpu, path)) is not None
    ]
    reset = _switch(gpu, "gpu_reset_status/reset_required")
    return Health(
        uncorrectable_errors=sum(counts) if counts else None,
        repair_pending=any(repairs) if repairs else None,
        remap_failed=_switch(gpu, "remapped_rows/remapped_row_failure"),
        recovery_action=_text(gpu, "gpu_recovery_action")
        or {True: "Reset", False: "None", None: None}[reset],
        link_width=_number(gpu, "pci/pci_gpu_link_info/link_widths/current_link_width"),
        max_link_width=_number(gpu, "pci/pci_gpu_link_info/link_widths/max_link_width"),
        saving_power=_text(gpu, "performance_state") not in (None, "P0", "P1", "P2"),
        is_passed_through=_text(gpu, "gpu_virtualization_mode/virtualization_mode") == "Pass-Through",
        fabric_state=_text(gpu, "fabric/state"),
        fabric_status=_text(gpu, "fabric/status"),
        fabric_health=_text(gpu, "fabric/health/summary"),
    )
