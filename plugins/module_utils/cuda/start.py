"""Start CUDA and list its devices. That makes no context, so it takes no GPU from a job, whatever the compute mode.

This file's source is run by a Python of its own, so it imports nothing of ours.
"""

from __future__ import annotations

import ctypes
import os


def _say(*words: object) -> None:
    os.write(1, f"\ndebuglab: {' '.join(map(str, words))}\n".encode())


def _say_library() -> None:
    with open("/proc/self/maps", "rb") as maps:  # noqa: PTH123 (pathlib is slow to import)
        for path in [line.split(maxsplit=5)[-1] for line in maps if b"/libcuda.so" in line][:1]:
            _say("library", os.path.realpath(path.strip().decode(errors="replace")))


def _say_devices(cuda: ctypes.CDLL) -> None:
    count, device, uuid = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    # The second version, which knows MIG instances, came with CUDA 11.4.
    get_uuid = cuda.cuDeviceGetUuid_v2 if hasattr(cuda, "cuDeviceGetUuid_v2") else cuda.cuDeviceGetUuid
    cuda.cuDeviceGetCount(ctypes.byref(count))
    for ordinal in range(count.value):
        if not (cuda.cuDeviceGet(ctypes.byref(device), ordinal) or get_uuid(uuid, device)):
            _say("device", uuid.raw.hex())


def _try_alone(cuda: ctypes.CDLL, gpu: str, device: str) -> int:
    """In a process of its own, whose id is returned: one that sees a MIG instance sees no other GPU."""
    if child := os.fork():
        return child
    os.environ["CUDA_VISIBLE_DEVICES"] = device
    if cuda.cuInit(0) == 0:
        _say("device", gpu[len("GPU-") :].replace("-", ""))
    os._exit(0)


def main() -> None:
    _say("began")
    # As a client of MPS we would wait for the other users' jobs to end, and hold up the next.
    os.environ.update(CUDA_CACHE_DISABLE="1", CUDA_MPS_PIPE_DIRECTORY="/nonexistent")
    for name in ("LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_VISIBLE_DEVICES"):
        if name in os.environ:
            _say("variable", name)
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        _say("unloadable", error)
        return
    _say_library()
    pairs = [] if "CUDA_VISIBLE_DEVICES" in os.environ else os.environ.get("DEBUGLAB_ALONE", "").split()
    children = [_try_alone(cuda, *pair.split("=")) for pair in pairs]
    code, error_name = cuda.cuInit(0), ctypes.c_char_p()
    cuda.cuGetErrorName(code, ctypes.byref(error_name))
    _say("returned", code, (error_name.value or b"").decode())
    if code == 0:
        _say_devices(cuda)
    for child in children:
        os.waitpid(child, 0)


if __name__ == "__main__":
    main()
