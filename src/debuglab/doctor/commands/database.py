"""Read a compilation database (compile_commands.json)."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..diagnosis import Place
from ..files import exists, locate, read_text
from ..nvcc import split_command
from .command import MAX_LISTING_MIB, Command, is_windows_path


def from_database(path: Path) -> Iterator[Command]:
    text = read_text(path, MAX_LISTING_MIB).body
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is cut short or not JSON: {error}") from error
    if not isinstance(entries, list):
        raise UserError(f"{path} is not a compilation database: it should be a list of commands")
    keys = re.finditer(r'"(?:command|arguments)"\s*:', text)
    position, line = 0, 1
    for number, entry in enumerate(entries, 1):
        if key := next(keys, None):
            position, line = key.start(), line + text.count("\n", position, key.start())
        match entry:
            case {"file": str(file), "arguments": list(words)} if all(isinstance(w, str) for w in words):
                command = " ".join(words)
            case {"file": str(file), "command": str(command)}:
                words = []
            case _:
                raise UserError(f"{path}: entry {number} lacks a file, or its command or arguments")
        if file.lower().endswith(".cu") or "nvcc" in command.lower():
            directory = str(entry.get("directory", "."))
            folder = locate(path.parent, directory)
            words = words or split_command(command, is_windows_path(directory))
            named = re.search(r'-DCMAKE_INTDIR=[\\"]*([\w.-]+)', command)
            # If the build folder was copied from another machine, look for response files next to the database.
            here = folder if exists(folder) else path.parent
            yield Command(locate(folder, file), words, here, Place(path, line), named[1] if named else "")
