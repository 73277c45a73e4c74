"""Time judging and rendering many saved hosts, and the page in Chromium: `python -m benchmarks.saved`.

Each host is a copy of a saved survey, given eight of the H100 that is in the tests' fixtures.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.smi import condense
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey, save_survey
from playwright.sync_api import sync_playwright

from tests.fleets import with_gpus
from tests.hosts import FIXTURES

_CLI = "debuglab"
_FILTER = """text => {
  const started = performance.now(), search = document.getElementById("search");
  search.value = text;
  search.dispatchEvent(new Event("input", {bubbles: true}));
  document.body.offsetHeight;
  return performance.now() - started;
}"""


def save_fleet(reports: Path, size: int) -> None:
    """One host in ten has a memory error."""
    desired, host = load_survey(FIXTURES / "format-1/debug_host", "original")
    sound = condense(with_gpus(range(1, 9))).replace("580.178.04", str(host.smi.driver_version))
    pci = [{**device, "bus_id": f"0000:0{n}:00.0"} for n, device in enumerate(host.survey["pci"], 1)]
    for number in range(size):
        xml = sound.replace("<dram_uncorrectable>0", f"<dram_uncorrectable>{number}", number % 10 == 1)
        survey = {**host.survey, "pci": pci, "nvidia_smi": {**host.survey["nvidia_smi"], "output": xml}}
        save_survey(
            reports, f"gpu{number:04}", replace(desired, groups=(f"rack{number // 40}",)), Host(survey)
        )


def time_page(page_file: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(page_file.as_uri())
        opening = time.perf_counter() - started
        slowest = max(page.evaluate(_FILTER, text) for text in ("g", "gpu1", "ecc", "gpu4999", ""))
    print(
        f"{page_file.stat().st_size / 1e6:.1f} MB page: opens in {opening:.2f} s, filters in {slowest:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=5000)
    size = parser.parse_args().hosts
    with tempfile.TemporaryDirectory() as folder:
        save_fleet(Path(folder), size)
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", _CLI, "report", folder, "--judge", "--out", folder],
            capture_output=True,
            text=True,
            check=False,
        )
        print(f"{time.perf_counter() - started:.1f} s for {(done.stdout + done.stderr).splitlines()[-1]}")
        time_page(Path(folder, "report.html"))


if __name__ == "__main__":
    main()
