"""Build the command-line flags and the devcontainer.json that cuda-gdb needs to work in a container."""

from pathlib import Path

from ....module_utils.containers.engines import DEBUG_FLAGS
from . import jsonc

# Use a separate file, because the project's own devcontainer.json may build another image.
FILE = Path(".devcontainer/cuda-debug/devcontainer.json")


def run_command(engine: str, image: str) -> list[str]:
    return [engine, "run", "--rm", "-it", *DEBUG_FLAGS[engine], image]


def merged(text: str, engine: str, image: str) -> str:
    """Return the text of devcontainer.json with the image and the debugging flags set.

    The user's other keys, flags and extensions are kept.
    """
    if jsonc.parse(text) is None:
        text += '{\n    "name": "CUDA debugging",\n'
        text += '    "customizations": {"vscode": {"extensions": ["nvidia.nsight-vscode-edition"]}}\n}\n'
    top = jsonc.parse(text)
    if not top or not isinstance(top.plain, dict):
        raise ValueError("it is not a JSON object")
    flags = jsonc.as_data(top).get("runArgs", [])
    if not isinstance(flags, list):
        raise ValueError("its runArgs are not a list")
    theirs = [flag for flag in flags if not any(flag in ours for ours in DEBUG_FLAGS.values())]
    return jsonc.set_keys(text, top.start, {"image": image, "runArgs": [*theirs, *DEBUG_FLAGS[engine]]})
