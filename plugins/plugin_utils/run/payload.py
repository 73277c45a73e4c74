"""Put module_utils/quick_start.py in front of a module that Ansible pipes to a host's Python."""

from ..core.specs import COLLECTION_ROOT

_SOURCE = (COLLECTION_ROOT / "plugins/module_utils/quick_start.py").read_text(encoding="utf-8")
_CALL = "\nexec({!r}, {{}})".format(f"{_SOURCE}\nquicken_imports()").encode()
_WRAPPERS_START = b'\nif __name__ == "__main__":\n    _ansiballz_main('


def is_python_module(piped: object) -> bool:
    return isinstance(piped, bytes) and _WRAPPERS_START in piped


def with_quick_start(payload: bytes) -> bytes:
    return payload.replace(_WRAPPERS_START, _CALL + _WRAPPERS_START, 1)
