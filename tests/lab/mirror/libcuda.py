"""The stand-in for libcuda, which must be a real library for a program to load it."""

import tempfile
from functools import cache
from pathlib import Path

from ..processes import output


@cache
def build_libcuda(**releases):
    macros = [f'-D{name}="{release}"' for name, release in releases.items()]
    source = Path(__file__).parent / "files/libcuda.c"
    with tempfile.NamedTemporaryFile() as built:
        output(
            ["gcc", "-shared", "-fPIC", "-s", *macros, "-Wl,-soname,libcuda.so.1", "-o", built.name, source]
        )
        return Path(built.name).read_bytes()
