"""The wheel, a git URL and the collection's tarball, each in a fresh place outside the checkout."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.playbooks import ROOT
from tests.small_install import CASES, check_case
from tests.standin_tools import existing_toolkit, with_nvidia_smi


def run(*argv, cwd, env=None):
    clean = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "ANSIBLE_"))
    }
    done = subprocess.run(
        list(map(str, argv)),
        cwd=cwd,
        env=clean | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT, cwd=folder)
    run(sys.executable, "-m", "ansible.cli.galaxy", "collection", "build", ROOT, cwd=folder)
    return folder


def installed(requirement, folder):
    run(sys.executable, "-m", "venv", folder / "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "-q", "--no-compile", requirement, cwd=folder)
    return folder / "venv/bin"


def verdict(folder):
    return json.loads((folder / "reports/report.json").read_text())["hosts"]["localhost"]["verdict"]


def test_the_wheel_holds_no_tests_or_stand_ins(dist):
    names = zipfile.ZipFile(next(dist.glob("*.whl"))).namelist()
    assert "ansible_collections/debuglab/cuda/playbooks/provision.yml" in names
    assert not [
        name
        for name in names
        if any(word in name for word in ("tests/", "molecule", "standin", "benchmarks", "__pycache__"))
    ]


def test_the_command_line_is_in_the_wheel_and_not_in_the_tarball(dist):
    assert "debuglab/__main__.py" in zipfile.ZipFile(next(dist.glob("*.whl"))).namelist()
    with tarfile.open(next(dist.glob("*.tar.gz"))) as tarball:
        assert not [name for name in tarball.getnames() if name.startswith(("src", "small"))]


def test_the_small_install_has_no_ansible_and_no_missing_dependency(tmp_path):
    programs = installed(ROOT / "small", tmp_path)
    assert "No broken requirements" in run(programs / "pip", "check", cwd=tmp_path)
    assert not (programs / "ansible").exists()
    (tmp_path / "project").mkdir()
    for case in CASES:
        check_case([programs / "debuglab"], tmp_path / "project", *case)


def test_the_wheel_provisions_from_any_folder_with_no_inventory(dist, tmp_path):
    programs = installed(next(dist.glob("*.whl")), tmp_path)
    prefix = f"cuda_toolkit_prefix={tmp_path}/cuda"
    output = run(programs / "ansible-playbook", "debuglab.cuda.provision", "-e", prefix, cwd=tmp_path)
    assert verdict(tmp_path) in ("conforms", "proven") and f". {tmp_path}/cuda/env.sh" in output
    assert "$1 = 42" in run(tmp_path / "cuda/bin/cuda-gdb", "-batch", "-ex", "print 6 * 7", cwd=tmp_path)

    for kind, folder in (("module", "plugins/modules"), ("role", "roles")):
        names = {f"debuglab.cuda.{path.stem}" for path in (ROOT / folder).glob("[a-z]*")}
        documented = json.loads(run(programs / "ansible-doc", "--json", "-t", kind, *names, cwd=tmp_path))
        assert {
            name for name, doc in documented.items() if doc.get("doc") or doc.get("entry_points")
        } == names


@pytest.mark.long
def test_an_install_from_git_starts_a_project_that_runs(tmp_path):
    programs = installed(f"git+{ROOT.as_uri()}", tmp_path)
    run(programs / "debuglab", "init", "lab", cwd=tmp_path)
    variables = json.dumps(existing_toolkit(tmp_path), default=str)
    for playbook in ("provision.yml", "audit.yml"):
        run(
            programs / "ansible-playbook",
            playbook,
            "-e",
            variables,
            cwd=tmp_path / "lab",
            env=with_nvidia_smi(tmp_path),
        )
        assert verdict(tmp_path / "lab") == "conforms"


def test_the_tarball_installs_with_ansible_galaxy_and_runs(dist, tmp_path):
    programs, env = Path(sys.executable).parent, {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "collections")}
    tarball = next(dist.glob("*.tar.gz"))
    run(
        programs / "ansible-galaxy",
        "collection",
        "install",
        "--force",
        "--no-deps",
        tarball,
        cwd=tmp_path,
        env=env,
    )
    variables = json.dumps(existing_toolkit(tmp_path), default=str)
    output = run(
        *(programs / "ansible-playbook", "-vv", "debuglab.cuda.audit", "-e", variables),
        cwd=tmp_path,
        env=env | with_nvidia_smi(tmp_path),
    )
    assert verdict(tmp_path) == "conforms" and f"{tmp_path}/collections/ansible_collections" in output
