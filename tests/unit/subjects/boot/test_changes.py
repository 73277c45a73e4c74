"""Which changes since the boot are in doubt. tests/scenarios/test_random_faults.py boots the hosts."""

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.survey.boot_commands import may_change_gpus

from tests.hosts import not_ok
from tests.linux_hosts import KERNEL, driver_files, modprobe_line, server, wanted

SITE = "/etc/modprobe.d/site.conf"


@pytest.mark.parametrize(
    "line",
    [
        "ExecStart=/sbin/modprobe -r nvidia_uvm",
        "Conflicts=nvidia-fabricmanager.service",
        "nvidia-smi -L && nvidia-smi -c PROHIBITED",
        "nvidia-smi mig -dgi",
        "nvidia-smi $OPTIONS",
        "chmod 660 /dev/nvidia*",
        "echo 0000:1a:00.0 > /sys/bus/pci/drivers/nvidia/unbind",
        'ACTION=="add", ATTR{vendor}=="0x10de", ATTR{remove}="1"',
        'KERNEL=="nvidia*", MODE="0660"',
        "if true; then systemctl stop nvidia-persistenced; fi",
    ],
)
def test_a_command_that_names_the_driver_bears_on_it(line):
    assert may_change_gpus(line)


@pytest.mark.parametrize(
    "line",
    [
        "Description=Export nvidia metrics",
        "After=nvidia-persistenced.service",
        "ExecStart=/usr/local/bin/nvidia_gpu_exporter --nvidia-smi-command=nvidia-smi",
        "ExecStart=/usr/bin/docker run --runtime=nvidia --device /dev/nvidia0 nvidia/cuda",
        "ExecStart=/usr/bin/nvidia-smi -pm 1",
        "n=$(nvidia-smi --query-gpu=name --format=csv | wc -l)",
        'lsmod | grep -q nvidia || echo "nvidia is not loaded" >&2',
        "rsync -a /opt/nvidia/ /backup/310dead",
    ],
)
def test_one_that_only_reads_or_is_about_something_else_does_not(line):
    assert not may_change_gpus(line)


def in_doubt(line=None, running=(), command_lines=(), **file):
    lines = [modprobe_line("blacklist nouveau"), *([modprobe_line(line, SITE)] if line else [])]
    boot = {
        "files": [{"file": SITE, "role": "modprobe", "changed": True, **file}],
        "changed_modprobe_folders": [],
        "running_words": running,
        "command_lines": [
            {"file": file, "changed": True, "image": image, "words": words, "has_variable": False}
            for file, image, words in command_lines
        ],
    }
    host = server(boot=boot, units={}, driver_files=driver_files(modprobe=lines, params={"EnableMSI": "1"}))
    finding = not_ok(wanted(debuglab_profile="server", gpu_mode_managed=False), host).get("boot.changes")
    assert not finding or finding.is_doubt
    return finding.found if finding else ""


@pytest.mark.parametrize(
    ("line", "is_in_doubt"),
    [
        ("options nvidia NVreg_EnableMSI=0", True),
        ("options nvidia NVreg_RegistryDwords=A=1", True),
        ("options nvidia-uvm uvm_disable_hmm=1", True),
        ("options vfio-pci ids=10de:2330", True),
        ("softdep nvidia pre: vfio-pci", True),
        ("install nvidia /sbin/modprobe", True),
        ("options nvidia NVreg_EnableMSI=0x1", False),
        ("softdep nvidia post: nvidia-uvm", False),
        ("blacklist nvidiafb", False),
    ],
)
def test_a_line_for_modprobe_is_in_doubt_until_a_boot_or_a_package_has_tried_it(line, is_in_doubt):
    assert (SITE in in_doubt(line)) == is_in_doubt
    assert in_doubt(line, changed=False) == in_doubt(line, as_packaged=True) == ""


@pytest.mark.parametrize(
    ("running", "lines", "said"),
    [
        (
            ["iommu=pt"],
            [("grub.cfg", f"/vmlinuz-{KERNEL}", ["iommu=pt"]), ("grub.cfg", "/other", ["pci=off"])],
            "",
        ),
        (["pci=realloc"], [("grub.cfg", f"/vmlinuz-{KERNEL}", [])], "grub.cfg drops `pci=realloc`"),
        (["pci=realloc"], [("grub", "", ["nvidia-drm.modeset=1", "modprobe.blacklist=nouveau"])], ""),
        (
            [],
            [("grub", "", ["modprobe.blacklist=nouveau,nvidia"])],
            "grub adds `modprobe.blacklist=nouveau,nvidia`",
        ),
    ],
)
def test_the_next_command_line_is_compared_with_the_running_one(running, lines, said):
    assert in_doubt(running=running, command_lines=lines).partition(" to ")[0].partition(" from ")[0] == said
