"""The stand-in GPUs' state, and the files through which a host sees them."""

import json
import shutil
from pathlib import Path
from xml.sax.saxutils import escape

HOME = Path("/var/lib/standin")
KERNEL = HOME / "kernel"
SYSCTL = KERNEL / "sysctl"
STATE = HOME / "state.json"
LIBCUDA = HOME / "libcuda.so.1"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")

# name, brand, architecture, PCI device id, compute capability, has ECC
MODELS = {
    "k80": ("Tesla K80", "Tesla", "Kepler", 0x102D, "3.7", True),
    "gtx1080": ("NVIDIA GeForce GTX 1080", "GeForce", "Pascal", 0x1B80, "6.1", False),
    "v100": ("Tesla V100-SXM2-16GB", "Tesla", "Volta", 0x1DB1, "7.0", True),
    "t4": ("Tesla T4", "NVIDIA", "Turing", 0x1EB8, "7.5", True),
    "a100": ("NVIDIA A100-SXM4-40GB", "NVIDIA", "Ampere", 0x20B0, "8.0", True),
    "h100": ("NVIDIA H100 80GB HBM3", "NVIDIA", "Hopper", 0x2330, "9.0", True),
    "rtx4090": ("NVIDIA GeForce RTX 4090", "GeForce", "Ada Lovelace", 0x2684, "8.9", False),
    "b200": ("NVIDIA B200", "NVIDIA", "Blackwell", 0x2901, "10.0", True),
}
# The lowest and the highest power limit, which is the default too.
WATTS = {"t4": (60, 70), "a100": (100, 400), "h100": (200, 700), "b200": (200, 1000)}
# The GiB in one of the eight slices of memory, on cards that have MIG.
MIG_SLICE = {"a100": 5, "h100": 10}
CUDA_OF_BRANCH = {535: "12.2", 570: "12.8", 575: "12.9", 580: "13.0", 590: "13.1", 595: "13.2"}


def new_gpu(model, index):
    name, brand, architecture, device, capability, has_ecc = MODELS[model]
    return {
        "name": name,
        "brand": brand,
        "architecture": architecture,
        "device": device,
        "capability": capability,
        "bus_id": f"00000000:{0x1A + index:02X}:00.0",
        "uuid": f"GPU-{index + 1:08x}-0000-0000-0000-{device:012x}",
        "vbios": "96.00.74.00.01",
        "ecc": "Enabled" if has_ecc else "N/A",
        "pending_ecc": "Enabled" if has_ecc else "N/A",
        "persistence": "Disabled",
        "compute": "Default",
        "display": "Disabled",
        "mig": "Disabled" if model in MIG_SLICE else "N/A",
        "pending_mig": "Disabled" if model in MIG_SLICE else "N/A",
        "mig_slice": MIG_SLICE.get(model),
        "instances": [],
        "failing_profile": "",  # a MIG profile that is on offer, and can't be made
        "client": "",  # a program such as DCGM, which keeps the GPU from being reset
        "watts": WATTS.get(model, (100, 250)),
        "power_limit": WATTS.get(model, (100, 250))[1],
        "uncorrectable": "0",
        "remap_pending": "No",
        "recovery": "None",
        "link_width": "16x",
        "lost": "",
        "processes": "",  # a text in place of the list, such as N/A
        "jobs": [],
    }


def load():
    bare = {"gpus": [], "nvswitches": 0, "loaded": None, "nouveau": False, "boots": 0}
    return json.loads(STATE.read_text()) if STATE.exists() else bare


def visible(state):
    """The open module finds no GPU older than Turing."""
    if not state["loaded"]:
        return []
    oldest = 0x1E00 if state["loaded"]["open"] else 0
    return [gpu for gpu in state["gpus"] if gpu["device"] >= oldest and not gpu["lost"]]


def chosen(state, id):
    """Those that nvidia-smi's -i names, each with its index."""
    gpus = enumerate(visible(state))
    return [(index, gpu) for index, gpu in gpus if id in (None, str(index), gpu["uuid"], gpu["bus_id"])]


def library_versions():
    return [file.name.partition(".so.")[2] for file in LIBRARIES.rglob("libnvidia-ml.so.*.*")]


def save(state):
    STATE.write_text(json.dumps(state, indent=1))
    _write_bus(state)
    _write_capabilities(state)
    _write_cuda_devices(state)
    (HOME / "smi.xml").unlink(missing_ok=True)
    if visible(state):
        (HOME / "smi.version").write_text(state["loaded"]["version"] + "\n")
        (HOME / "smi.xml").write_text(xml(state))


def mig_devices(gpu):
    """The instances that have a compute instance, and so can be used."""
    return [instance for instance in gpu["instances"] if instance["uuid"]]


def _write_cuda_devices(state):
    """For libcuda, one line for each device. A GPU in MIG mode is none itself."""
    gpus, lines = visible(state), []
    for minor, gpu in enumerate(gpus):
        uuids = [each["uuid"] for each in mig_devices(gpu)] if gpu["mig"] == "Enabled" else [gpu["uuid"]]
        jobs = sum(job["type"] != "G" for job in gpu["jobs"])
        facts = f"{gpu['uuid']} {minor} {gpu['compute']} {jobs} {int(gpu is gpus[-1])}"
        lines += [f"{uuid} {facts}\n" for uuid in uuids]
    (HOME / "cuda-devices").write_text("".join(lines))


def _write_capabilities(state):
    folder = KERNEL / "driver/nvidia/capabilities"
    for minor, gpu in enumerate(visible(state)):
        shutil.rmtree(folder / f"gpu{minor}", ignore_errors=True)
        for instance in gpu["instances"]:
            (folder / f"gpu{minor}/mig/gi{instance['id']}").mkdir(parents=True)


def _write_bus(state):
    devices = KERNEL / "sys/bus/pci/devices"
    for old in devices.iterdir():
        shutil.rmtree(old)
    bound = "nouveau" if state["nouveau"] else "nvidia" if state["loaded"] else None
    found = [(gpu["bus_id"][4:].lower(), gpu["device"], 0x030200) for gpu in state["gpus"]]
    found += [(f"0000:{0xC0 + index:02x}:00.0", 0x22A3, 0x068000) for index in range(state["nvswitches"])]
    for address, device, pci_class in found:
        folder = devices / address
        folder.mkdir()
        (folder / "vendor").write_text("0x10de\n")
        (folder / "device").write_text(f"0x{device:04x}\n")
        (folder / "class").write_text(f"0x{pci_class:06x}\n")
        if bound:
            (folder / "driver").symlink_to(f"../../drivers/{bound}")


def xml(state):
    version = state["loaded"]["version"]
    gpus = visible(state)
    return f"""<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
<driver_version>{version}</driver_version>
<cuda_version>{CUDA_OF_BRANCH.get(int(version.partition(".")[0]), "13.2")}</cuda_version>
<attached_gpus>{len(gpus)}</attached_gpus>
{"".join(_gpu_xml(gpu, minor) for minor, gpu in enumerate(gpus))}</nvidia_smi_log>
"""


def _gpu_xml(gpu, minor):
    jobs = "".join(
        f"<process_info><pid>{job['pid']}</pid><type>{job['type']}</type>"
        f"<process_name>{escape(job['name'])}</process_name><used_memory>512 MiB</used_memory></process_info>"
        for job in gpu["jobs"]
    )
    devices = "".join(
        f"<mig_device><index>{index}</index><gpu_instance_id>{instance['id']}</gpu_instance_id>"
        "<compute_instance_id>0</compute_instance_id></mig_device>"
        for index, instance in enumerate(mig_devices(gpu))
    )
    limit, (lowest, highest) = float(gpu["power_limit"]), gpu["watts"]
    limits = {"current": limit, "requested": limit, "default": highest, "min": lowest, "max": highest}
    power = "".join(f"<{k}_power_limit>{watts:.2f} W</{k}_power_limit>" for k, watts in limits.items())
    return f"""<gpu id="{gpu["bus_id"]}">
<product_name>{gpu["name"]}</product_name>
<product_brand>{gpu["brand"]}</product_brand>
<product_architecture>{gpu["architecture"]}</product_architecture>
<display_active>{gpu["display"]}</display_active>
<persistence_mode>{gpu["persistence"]}</persistence_mode>
<mig_mode><current_mig>{gpu["mig"]}</current_mig><pending_mig>{gpu["pending_mig"]}</pending_mig></mig_mode>
<mig_devices>{devices or "None"}</mig_devices>
<gpu_power_readings>{power}</gpu_power_readings>
<driver_model><current_dm>N/A</current_dm><pending_dm>N/A</pending_dm></driver_model>
<uuid>{gpu["uuid"]}</uuid>
<minor_number>{minor}</minor_number>
<vbios_version>{gpu["vbios"]}</vbios_version>
<gpu_recovery_action>{gpu["recovery"]}</gpu_recovery_action>
<pci><pci_device_id>{gpu["device"]:04X}10DE</pci_device_id><pci_bus_id>{gpu["bus_id"]}</pci_bus_id>
<pci_gpu_link_info><link_widths><max_link_width>16x</max_link_width>
<current_link_width>{gpu["link_width"]}</current_link_width></link_widths></pci_gpu_link_info></pci>
<fb_memory_usage><total>16384 MiB</total><used>{512 * len(gpu["jobs"])} MiB</used></fb_memory_usage>
<compute_mode>{gpu["compute"]}</compute_mode>
<ecc_mode><current_ecc>{gpu["ecc"]}</current_ecc><pending_ecc>{gpu["pending_ecc"]}</pending_ecc></ecc_mode>
<ecc_errors><volatile><dram_uncorrectable>{gpu["uncorrectable"]}</dram_uncorrectable></volatile></ecc_errors>
<remapped_rows><remapped_row_pending>{gpu["remap_pending"]}</remapped_row_pending>
<remapped_row_failure>No</remapped_row_failure></remapped_rows>
<processes>{gpu.get("processes") or jobs}</processes>
</gpu>
"""
