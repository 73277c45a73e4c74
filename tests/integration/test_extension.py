"""What docs/architecture.md promises: additions to a copy of the collection, and no other change."""

import shutil

import yaml

from tests.playbooks import ROOT, play
from tests.standin_tools import existing_toolkit, with_nvidia_smi

SUBJECT = """
from ...core.subject import Subject

SUBJECT = Subject(role="banner", order=35, profiles=("local",), needs_root=lambda _: False,
                  plans={"linux": lambda desired, host: {"text": desired["banner_text"]}})
"""
CHECKS = """
from ...core.check import LINUX, check, drift

check("banner.shown", role="banner", systems=LINUX, why="")(lambda desired, host: [drift("a banner", "none")])
"""
SETTING = """
KPTR = Sysctl(name="kernel.kptr_restrict", role="debug_access", file="/etc/sysctl.d/90-kptr-debuglab.conf",
              wanted=lambda desired: desired["debug_access_kptr"])
SETTINGS = (*SETTINGS, KPTR)
"""
ITS_CHECK = """
check("access.kptr", role="debug_access", systems=LINUX, why="")(linux.KPTR.findings)
"""


def append(path, text):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(text)


def test_a_new_subject_and_a_new_setting_take_only_their_own_files(tmp_path):
    copy = tmp_path / "ansible_collections/debuglab/cuda"
    for folder in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / folder, copy / folder)
    subjects, role = copy / "plugins/plugin_utils/subjects", copy / "roles/banner"

    append(subjects / "banner/__init__.py", SUBJECT)
    append(subjects / "banner/checks.py", CHECKS)
    for name in ("meta/argument_specs.yml", "tasks/main.yml"):
        (role / name).parent.mkdir(parents=True)
        (role / name).write_text(
            (copy / "roles/tdr" / name).read_text().replace("tdr", "banner").replace("windows", "linux")
        )
    append(role / "meta/argument_specs.yml", "      banner_text: {type: str, default: Welcome}\n")
    task = {"ansible.builtin.debug": {"msg": "would show {{ __banner_plan.text }}"}}
    append(role / "tasks/linux.yml", yaml.safe_dump([task]))

    append(subjects / "access/linux.py", SETTING)
    append(subjects / "access/linux_checks.py", ITS_CHECK)
    append(copy / "roles/debug_access/meta/argument_specs.yml", "      debug_access_kptr: {type: int}\n")

    options = {"env": with_nvidia_smi(tmp_path) | {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path)}}
    options |= existing_toolkit(tmp_path)
    planned = play("debuglab.cuda.provision", tmp_path, "--check", "--tags", "banner", "-v", **options)
    assert planned.report["hosts"]["localhost"]["plan"]["roles"] == ["banner"], planned.output
    assert "would show Welcome" in planned.output

    audit = play("debuglab.cuda.audit", tmp_path, debug_access_managed=True, debug_access_kptr=2, **options)
    (finding,) = (f for f in audit.report["hosts"]["localhost"]["findings"] if f["id"] == "access.kptr")
    assert (finding["status"], finding["expected"]) == ("ok", "kernel.kptr_restrict at most 2")
