"""The wheel, installed by Python for Windows, on Windows paths and with the code page 1252."""

import json
import shutil
import sys

import pytest

from tests.hosts import FIXTURES
from tests.lab import processes, unavailable
from tests.playbooks import ROOT
from tests.projects import cuda_settings, project, solution, write
from tests.wine import Wine

FOLDER = "Größe 日本"


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    if reason := unavailable() or (not shutil.which("micromamba") and "there is no micromamba"):
        pytest.skip(reason)
    wine = Wine(tmp_path_factory.mktemp("wine"))
    processes.output([sys.executable, "-m", "build", "--wheel", "--outdir", wine.folder / "wheels", ROOT])
    (pip,) = wine.folder.glob("python/Lib/ensurepip/_bundled/pip-*.whl")
    install = ["install", "--no-index", "--no-compile", r"--find-links=C:\lab\wheels", "debuglab-cuda"]
    done = wine.run(r"C:\lab\python\python.exe", rf"python\Lib\ensurepip\_bundled\{pip.name}\pip", *install)
    assert done.returncode == 0, done.stdout + done.stderr
    return wine


def debuglab(wine, *words, **options):
    done = wine.run(r"C:\lab\python\Scripts\debuglab.exe", *words, **options)
    assert b"Traceback" not in done.stderr, done.stderr.decode("cp1252")
    return done.returncode, done.stdout.decode("cp1252")


def test_this_is_windows_with_a_legacy_code_page(wine):
    done = wine.run(r"C:\lab\python\python.exe", "-c", "import sys; print(sys.platform, sys.stdout.encoding)")
    assert done.stdout.split() == [b"win32", b"cp1252"]


@pytest.mark.long
def test_the_small_install_from_a_clone(wine):
    # Git for Windows makes no symbolic links by default.
    processes.output(["git", "clone", "-q", "-c", "core.symlinks=false", ROOT, wine.folder / "clone"])
    for words in (
        [r"C:\lab\python\python.exe", "-m", "venv", "small"],
        [
            r"C:\lab\small\Scripts\pip.exe",
            "install",
            "--no-index",
            r"--find-links=C:\lab\wheels",
            r".\clone\small",
        ],
        [r"C:\lab\small\Scripts\pip.exe", "check"],
        [r"C:\lab\small\Scripts\debuglab.exe", "checks"],
        [r"C:\lab\small\Scripts\debuglab.exe", "explain", "ERR_NVGPUCTRPERM"],
    ):
        done = wine.run(*words)
        assert done.returncode == 0, done.stdout + done.stderr
    assert not (wine.folder / "small/Lib/site-packages/jinja2").exists()
    done = wine.run(r"C:\lab\small\Scripts\debuglab.exe", "doctor")
    assert (done.returncode, b"nvidia-smi is not installed" in done.stdout) == (1, True), done.stderr


def test_checks_and_explain(wine):
    rc, said = debuglab(wine, "checks", "--json")
    assert (rc, "tdr.settings" in [check["id"] for check in json.loads(said)["checks"]]) == (0, True)
    assert "two seconds" in debuglab(wine, "explain", "tdr.settings")[1]
    write(wine.folder, {f"{FOLDER}/ncu.log": "==ERROR== ERR_NVGPUCTRPERM - 日本\r\n".encode("utf-16")})
    assert "counters" in debuglab(wine, "explain", rf"C:\lab\{FOLDER}\ncu.log")[1]


def test_the_doctor_finds_and_fixes_a_solutions_fault(wine):
    files = {
        "all.sln": solution([r"App\app.vcxproj"]),
        "app/app.vcxproj": project(cuda_settings(GPUDebugInfo="false")),
    }
    write(wine.folder / FOLDER, files | {"app/kernel.cu": "__global__ void kernel() {}\n"})
    path = rf"c:\LAB\{FOLDER}\all.sln"
    rc, said = debuglab(wine, "doctor", path)
    assert (rc, "project.device_debug" in said, "Größe" in said) == (1, True, True), said
    debuglab(wine, "doctor", path, "--fix")
    (source,) = json.loads(debuglab(wine, "doctor", path, "--json")[1])["sources"]
    assert source["device_debug"] is True


def test_the_doctor_reads_a_dump_and_looks_at_this_machine(wine):
    dump = (FIXTURES / "h100/nvidia-smi.xml").read_text().encode("utf-16")
    write(wine.folder, {"dump.xml": dump})
    assert json.loads(debuglab(wine, "doctor", r".\dump.xml", "--json")[1])["driver_version"] == "580.178.04"
    rc, said = debuglab(wine, "doctor")
    assert (rc, "nvidia-smi is not installed" in said) == (1, True), said
    assert debuglab(wine, "doctor", r"C:\lab\nothing")[0] == 2


def test_a_linux_hosts_survey_is_judged_as_on_linux(wine):
    shutil.copytree(FIXTURES / "format-1/debug_host", wine.folder / "reports")
    rc, said = debuglab(wine, "doctor", "--target", "original", "--reports", "reports", "--json")
    faults = [
        finding for finding in json.loads(said)["findings"] if finding["status"] in ("drift", "blocked")
    ]
    assert (rc, faults) == (0, [])
