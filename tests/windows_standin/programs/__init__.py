"""The stand-in's .exe files. Each takes only the arguments that its vendor documents."""

import json


class Exit(Exception):
    def __init__(self, code, text=""):
        self.code = code
        self.text = text


def parse_options(arguments, switches=(), valued=(), refusal=2):
    """{option: its values} and the other words; an unlisted option ends the program."""
    options, words = {}, []
    remaining = iter(arguments)
    for word in remaining:
        name, equals, value = word.partition("=")
        if word in switches:
            options[word] = []
        elif name in valued:
            options.setdefault(name, []).append(value if equals else next(remaining))
        elif word.startswith("-"):
            raise Exit(refusal, f"stand-in: {word} is not a documented option")
        else:
            words.append(word)
    return options, words


def run(machine, path, arguments):
    from . import compilers, dotnet, installers, nvidia_smi, system

    if not machine.path(path).is_file():
        raise Exit(1, f"'{path}' is not recognized as an internal or external command")
    image = json.loads(machine.path(path).read_text())
    name = image["program"]
    home = next(
        module for module in (system, nvidia_smi, installers, compilers, dotnet) if hasattr(module, name)
    )
    getattr(home, name)(machine, image, arguments)
