"""Initialises CUDA and lists the devices.

This creates no CUDA context, so it never takes a GPU away from a job, in any compute mode.

A separate Python process runs this file's source, so the file must not import from debuglab.
"""

from __future__ import annotations

import ctypes
import os


def _report(*words: object) -> None:
    os.write(1, f"\ndebuglab: {' '.join(map(str, words))}\n".encode())


def _report_library() -> None:
    with open("/proc/self/maps", "rb") as maps:  # noqa: PTH123 (pathlib is slow to import)
        for path in [line.split(maxsplit=5)[-1] for line in maps if b"/libcuda.so" in line][:1]:
            _report("library", os.path.realpath(path.strip().decode(errors="replace")))


def _report_devices(cuda: ctypes.CDLL) -> None:
    count, device, uuid = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    # cuDeviceGetUuid_v2 supports MIG instances, but exists only since CUDA 11.4.
    get_uuid = cuda.cuDeviceGetUuid_v2 if hasattr(cuda, "cuDeviceGetUuid_v2") else cuda.cuDeviceGetUuid
    cuda.cuDeviceGetCount(ctypes.byref(count))
    for ordinal in range(count.value):
        if not (cuda.cuDeviceGet(ctypes.byref(device), ordinal) or get_uuid(uuid, device)):
            _report("device", uuid.raw.hex())


def _init_in_child(cuda: ctypes.CDLL, gpu: str, device: str) -> int:
    """Call cuInit for one device in a child process, and return the child's pid.

    Each device needs its own process, because a process that sees a MIG instance sees no other GPU.
    """
    if child := os.fork():
        return child
    os.environ["CUDA_VISIBLE_DEVICES"] = device
    if cuda.cuInit(0) == 0:
        _report("device", gpu[len("GPU-") :].replace("-", ""))
    os._exit(0)


def main() -> None:
    _report("began")
    # Do not connect to MPS. An MPS client waits for other users' jobs to end, and delays the jobs after it.
    os.environ.update(CUDA_CACHE_DISABLE="1", CUDA_MPS_PIPE_DIRECTORY="/nonexistent")
    for name in ("LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_VISIBLE_DEVICES"):
        if name in os.environ:
            _report("variable", name)
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        _report("unloadable", error)
        return
    _report_library()
    pairs = [] if "CUDA_VISIBLE_DEVICES" in os.environ else os.environ.get("DEBUGLAB_ALONE", "").split()
    children = [_init_in_child(cuda, *pair.split("=")) for pair in pairs]
    code, error_name = cuda.cuInit(0), ctypes.c_char_p()
    cuda.cuGetErrorName(code, ctypes.byref(error_name))
    _report("returned", code, (error_name.value or b"").decode())
    if code == 0:
        _report_devices(cuda)
    for child in children:
        os.waitpid(child, 0)


if __name__ == "__main__":
    main()
