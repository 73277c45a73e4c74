"""Build the collection's tarball, and put it to Galaxy's importer and to `ansible-test sanity`.

Each works on a copy of the files that git knows, in the folder layout that Ansible's tools insist on.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "debuglab-tests"
# ansible-test would download pip's bootstrap script from a server of its own. Python's ensurepip does as well.
# It also drops the environment, so a certificate authority for the package index goes into pip.conf.
_GET_PIP = """import pathlib, subprocess, sys
pathlib.Path(sys.prefix, "pip.conf").write_text({settings!r})
subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
subprocess.run([sys.executable, "-m", "pip", "install", *(a for a in sys.argv[1:] if "==" in a)], check=True)
"""


@contextmanager
def copy_of_collection() -> Iterator[Path]:
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "ansible_collections/debuglab/cuda")
        for name in listing.split("\0"):
            # The link under collections/ serves a checkout alone, and src/ is no part of the collection.
            if (ROOT / name).is_file() and not name.startswith("src/"):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, copy / name)
        yield copy


def build(repository: str | None, folder: Path) -> None:
    with copy_of_collection() as copy:
        if repository:
            with (copy / "galaxy.yml").open("a") as galaxy:
                galaxy.write(f"repository: {json.dumps(repository)}\n")
        command = [
            PROGRAMS / "ansible-galaxy",
            "collection",
            "build",
            "--force",
            "--output-path",
            folder.absolute(),
        ]
        subprocess.run(command, cwd=copy, check=True)


def run_importer(repository: str | None) -> int:
    """Its warnings count too: Galaxy shows them to the publisher, and goes on."""
    with tempfile.TemporaryDirectory() as scratch:
        build(repository or "https://example.org/debuglab", Path(scratch))
        command = [sys.executable, "-m", "galaxy_importer.main", *Path(scratch).glob("*.tar.gz")]
        environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            command, cwd=scratch, env=environment, capture_output=True, text=True, check=False
        )
    said = done.stdout + done.stderr
    print(said)
    return done.returncode or int("WARNING" in said or "ERROR" in said)


def run_sanity(options: list[str]) -> int:
    from ansible_test._internal.python_requirements import get_venv_packages

    home, certificate = CACHE / "sanity", os.environ.get("PIP_CERT")
    python = "{}.{}".format(*sys.version_info)
    pip = get_venv_packages(argparse.Namespace(version=python))["pip"]
    script = home / f".ansible/test/cache/get_pip_{pip.replace('.', '_')}.py"
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(_GET_PIP.format(settings=f"[global]\ncert = {certificate}\n" if certificate else ""))
    path = os.pathsep.join([str(PROGRAMS), os.environ["PATH"], str(CACHE / "pwsh/bin")])
    environment = os.environ | {"HOME": str(home), "PATH": path}
    question = "exit [int](-not (Get-Module -ListAvailable PSScriptAnalyzer))"
    if subprocess.run(["pwsh", "-NoProfile", "-Command", question], env=environment, check=False).returncode:
        print("pslint is skipped: it needs PSScriptAnalyzer, installed for all users.", flush=True)
        options = [*options, "--skip-test", "pslint"]
    with copy_of_collection() as copy:
        command = [PROGRAMS / "ansible-test", "sanity", "--local", "--python", python, *options]
        return subprocess.run(command, cwd=copy, env=environment, check=False).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["build", "import", "sanity"])
    parser.add_argument("--repository", metavar="URL", help="where the source is published; Galaxy needs one")
    arguments, options = parser.parse_known_args()
    if arguments.job == "sanity":
        return run_sanity(options)
    if arguments.job == "import":
        return run_importer(arguments.repository)
    build(arguments.repository, ROOT / "dist")
    return 0


if __name__ == "__main__":
    sys.exit(main())
