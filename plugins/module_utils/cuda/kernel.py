"""Runs a small CUDA kernel on the only visible device, and checks the result.

A separate Python process runs this file's source, so the file must not import from debuglab. The script prints the
name of each CUDA call before it makes the call, so that debuglab can report which call crashed or hung. The script's
last line of output is the outcome of the test.
"""

from __future__ import annotations

import ctypes
import os
import struct
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

BLOCKS, THREADS = 256, 128
FACTOR = 1664525
# This CUDA kernel computes values[i] = values[i] * FACTOR + i. It targets Kepler, because the driver can compile
# such PTX for every later GPU too.
PTX = f"""
.version 6.0
.target sm_30
.address_size 64
.visible .entry mix(.param .u64 values)
{{
    .reg .b32 %r<5>;
    .reg .b64 %rd<2>;
    ld.param.u64 %rd0, [values];
    cvta.to.global.u64 %rd0, %rd0;
    mov.u32 %r0, %ctaid.x;
    mov.u32 %r1, %ntid.x;
    mov.u32 %r2, %tid.x;
    mad.lo.u32 %r3, %r0, %r1, %r2;
    mul.wide.u32 %rd1, %r3, 4;
    add.u64 %rd0, %rd0, %rd1;
    ld.global.u32 %r4, [%rd0];
    mad.lo.u32 %r4, %r4, {FACTOR}, %r3;
    st.global.u32 [%rd0], %r4;
    ret;
}}
"""
# These constants come from cuda.h.
_COMPUTE_MODE = 20
_STUB_LIBRARY = 34
_PROHIBITED, _EXCLUSIVE_PROCESS = 2, 3
# The errors for a GPU that is in use: CUDA_ERROR_DEVICE_UNAVAILABLE, or CUDA_ERROR_INVALID_DEVICE in older drivers.
_GPU_IN_USE_ERRORS = (46, 101)


class Failed(Exception):
    def __init__(self, detail: str, code: int | None = None) -> None:
        super().__init__(detail)
        self.code = code


class Busy(Exception):
    pass


def _report(kind: str, text: str) -> None:
    os.write(1, f"\n{kind}: {text}\n".encode())


class Driver:
    def __init__(self) -> None:
        _report("calling", "dlopen")
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise Failed(f"libcuda.so.1 can't be loaded: {error}") from error

    def call(self, symbol: str, *arguments: object) -> None:
        call = symbol.removesuffix("_v2")
        _report("calling", call)
        if not hasattr(self._library, symbol):
            raise Failed(f"libcuda.so.1 has no {symbol}")
        if code := getattr(self._library, symbol)(*arguments):
            # cuGetErrorName does not work in the toolkit's stub libcuda, so supply the name of the stub's error here.
            name = c_char_p(b"CUDA_ERROR_STUB_LIBRARY" if code == _STUB_LIBRARY else None)
            self._library.cuGetErrorName(code, byref(name))
            text = (name.value or b"").decode()
            error = f"{text} ({code})" if text else f"error {code}"
            raise Failed(f"{call} returned {error}", code)


def _find_device(cuda: Driver, asked: str) -> c_int:
    count, device, uuid = c_int(), c_int(), ctypes.create_string_buffer(16)
    cuda.call("cuInit", 0)
    cuda.call("cuDeviceGetCount", byref(count))
    if count.value != 1:
        raise Failed(f"cuDeviceGetCount found {count.value} devices instead of one")
    cuda.call("cuDeviceGet", byref(device), 0)
    # Use _v2, because for a MIG instance the original cuDeviceGetUuid returns the UUID of the parent GPU.
    cuda.call("cuDeviceGetUuid_v2", uuid, device)
    if uuid.raw.hex() != asked.partition("-")[2].replace("-", "").lower():
        raise Failed(f"cuDeviceGetUuid found another device, {uuid.raw.hex()}")
    return device


def _create_context(cuda: Driver, device: c_int) -> c_void_p:
    mode, context = c_int(), c_void_p()
    cuda.call("cuDeviceGetAttribute", byref(mode), _COMPUTE_MODE, device)
    try:
        cuda.call("cuCtxCreate_v2", byref(context), 0, device)
    except Failed as error:
        if mode.value == _EXCLUSIVE_PROCESS and error.code in _GPU_IN_USE_ERRORS:
            raise Busy(f"{error}: another process has the GPU in exclusive mode") from error
        if mode.value == _PROHIBITED:
            raise Failed(f"{error}: the compute mode is prohibited") from error
        raise
    return context


def _compute(cuda: Driver, data: bytes) -> bytes:
    module, function, memory, size = c_void_p(), c_void_p(), c_uint64(), c_size_t(len(data))
    result = ctypes.create_string_buffer(len(data))
    cuda.call("cuModuleLoadData", byref(module), PTX.encode())
    cuda.call("cuModuleGetFunction", byref(function), module, b"mix")
    cuda.call("cuMemAlloc_v2", byref(memory), size)
    cuda.call("cuMemcpyHtoD_v2", memory, data, size)
    parameters = (c_void_p * 1)(ctypes.addressof(memory))
    cuda.call("cuLaunchKernel", function, BLOCKS, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
    cuda.call("cuCtxSynchronize")
    cuda.call("cuMemcpyDtoH_v2", result, memory, size)
    return result.raw


def _test(asked: str) -> None:
    cuda = Driver()
    context = _create_context(cuda, _find_device(cuda, asked))
    count = BLOCKS * THREADS
    words = struct.Struct(f"{count}I")
    data = os.urandom(words.size)
    pairs = enumerate(zip(words.unpack(data), words.unpack(_compute(cuda, data))))
    if wrong := sum((given * FACTOR + index) % 2**32 != got for index, (given, got) in pairs):
        raise Failed(f"the kernel ran without a CUDA error, but {wrong} of its {count} results are wrong")
    cuda.call("cuCtxDestroy_v2", context)


def main() -> None:
    try:
        _test(os.environ["CUDA_VISIBLE_DEVICES"])
    except Busy as reason:
        _report("busy", str(reason))
    except Failed as reason:
        _report("failed", str(reason))
    else:
        _report("passed", "a kernel ran and gave the right result")


if __name__ == "__main__":
    main()
