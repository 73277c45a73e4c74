"""The CUDA test program that every proof (debugger test) runs.

The program's source is a string because an Ansible module can't include a data file.
"""

from __future__ import annotations

FILE_NAME = "debuglab_proof.cu"
SOURCE = r"""// debuglab's proof. Usage: debuglab_proof [list|run|fault|wait] [SEED]
#include <cstdio>
#include <cstdlib>
#include <cstring>

const int SIDE = 8, LANES = SIDE * SIDE;

__global__ void fill(int seed, int *out) {
    int lane = threadIdx.y * SIDE + threadIdx.x;
    int value = seed * 1000 + lane;
    out[lane] = value;  // device breakpoint
}

__global__ void overrun(int *out) { out[LANES] = 1; }

__global__ void linger(int seed, volatile int *flags) {
    flags[0] = seed;
    __threadfence_system();
    while (flags[1] != seed) {
    }
}

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    printf("proof: error %s: %s\n", cudaGetErrorName(error), cudaGetErrorString(error));
    exit(1);
}

void list() {
    int count = 0;
    check(cudaGetDeviceCount(&count));
    for (int device = 0; device < count; device++) {
        cudaDeviceProp properties;
        int watchdog = 0;
        check(cudaGetDeviceProperties(&properties, device));
        check(cudaDeviceGetAttribute(&watchdog, cudaDevAttrKernelExecTimeout, device));
        printf("proof: device ");
#if CUDART_VERSION >= 10000
        for (int i = 0; i < 16; i++) printf("%02x", (unsigned char)properties.uuid.bytes[i]);
#endif
        printf(" watchdog=%d %s\n", watchdog, properties.name);
    }
}

// Keeps a kernel running until standard input ends, for a debugger to attach to.
void wait_for_debugger(int seed) {
    volatile int *flags;
    int *device_flags;
    check(cudaHostAlloc((void **)&flags, 2 * sizeof(int), cudaHostAllocMapped));
    flags[0] = flags[1] = 0;
    check(cudaHostGetDevicePointer((void **)&device_flags, (void *)flags, 0));
    linger<<<1, 1>>>(seed, device_flags);
    check(cudaGetLastError());
    while (flags[0] != seed) {
        cudaError_t state = cudaStreamQuery(0);
        if (state != cudaErrorNotReady) check(state);
    }
    printf("proof: waiting\n");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    flags[1] = seed;
    check(cudaDeviceSynchronize());
}

int compute(int seed, bool with_fault) {
    int *out, result[LANES], wrong = 0;
    check(cudaMalloc((void **)&out, sizeof result));
    fill<<<1, dim3(SIDE, SIDE)>>>(seed, out);
    check(cudaGetLastError());
    if (with_fault) overrun<<<1, 1>>>(out);
    check(cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost));
    for (int lane = 0; lane < LANES; lane++) wrong += result[lane] != seed * 1000 + lane;
    printf("proof: result %d wrong=%d\n", result[LANES - 1], wrong);
    return wrong != 0;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "run";
    int seed = argc > 2 ? atoi(argv[2]) : 42;
    if (!strcmp(mode, "list")) {  // host breakpoint
        list();
    } else if (!strcmp(mode, "wait")) {
        wait_for_debugger(seed);
    } else {
        return compute(seed, !strcmp(mode, "fault"));
    }
    return 0;
}
"""
SIDE = 8
LANES = SIDE * SIDE
# The program multiplies the seed by 1000 in a 32-bit int.
LARGEST_SEED = 2_000_000


def _line_of(mark: str) -> int:
    return next(number for number, line in enumerate(SOURCE.splitlines(), 1) if line.endswith(mark))


DEVICE_LINE = _line_of("// device breakpoint")
HOST_LINE = _line_of("// host breakpoint")


def value_in_lane(seed: int, lane: int) -> int:
    return seed * 1000 + lane


def result_line(seed: int) -> str:
    """Return the line that the program prints if every thread computed the right value."""
    return f"proof: result {value_in_lane(seed, LANES - 1)} wrong=0"
