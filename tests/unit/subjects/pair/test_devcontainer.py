import json

import pytest

from debuglab.cli import main

FILE = ".devcontainer/cuda-debug/devcontainer.json"
IMAGE = "registry.example.org/cuda:13.0-devel"


def connect(folder, *words):
    return main(["connect", "gpu1", "--project", str(folder), "--reports", str(folder), *words])


def test_the_printed_flags_are_those_of_the_file(tmp_path, capsys):
    assert connect(tmp_path, "--container", IMAGE) == 0
    written = json.loads((tmp_path / FILE).read_text())
    assert written["image"] == IMAGE and "--cap-add=SYS_PTRACE" in written["runArgs"]
    assert f"docker run --rm -it {' '.join(written['runArgs'])} {IMAGE}" in capsys.readouterr().out


def test_another_engine_replaces_our_flags_and_keeps_the_users_own(tmp_path):
    connect(tmp_path, "--container", IMAGE)
    file = tmp_path / FILE
    file.write_text("// mine\n" + file.read_text().replace('"runArgs": [', '"runArgs": ["--shm-size=8g",'))
    assert connect(tmp_path, "--container", IMAGE, "--engine", "podman") == 0
    flags = json.loads(file.read_text().removeprefix("// mine\n"))["runArgs"]
    assert flags[:2] == ["--shm-size=8g", "--device=nvidia.com/gpu=all"] and "--runtime=nvidia" not in flags


@pytest.mark.parametrize(
    ("image", "text"), [("a; rm", "{}"), ("${localEnv:A}", "{}"), (IMAGE, "[]"), (IMAGE, "{")]
)
def test_bad_input_writes_nothing(tmp_path, image, text):
    (tmp_path / FILE).parent.mkdir(parents=True)
    (tmp_path / FILE).write_text(text)
    assert connect(tmp_path, f"--container={image}") == 2
    assert (tmp_path / FILE).read_text() == text
