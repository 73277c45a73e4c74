/* A stand-in for libcuda. Its calls fail for the reasons that the real ones do, with the codes of cuda.h.
   It runs no PTX: it does on the processor what the acceptance test's kernel does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int has(const char *path, const char *text) {
    char line[256] = "";
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    int found = fgets(line, sizeof line, file) && strstr(line, text);
    fclose(file);
    return found;
}

static int any_has(const char *pattern, const char *text) {
    glob_t paths;
    int found = 0;
    if (glob(pattern, 0, NULL, &paths)) return 0;
    for (size_t i = 0; i < paths.gl_pathc && !found; i++) found = has(paths.gl_pathv[i], text);
    globfree(&paths);
    return found;
}

#define MAX_DEVICES 64
#define NEEDS_INIT if (!count) return 3
#define NEEDS_DEVICE(index) NEEDS_INIT; if (index < 0 || index >= count) return 101
#define NEEDS_CONTEXT NEEDS_INIT; if (!current) return 201; if (fault) return fault

static struct device {
    char uuid[48], gpu[48], mode[24];
    int minor, jobs, is_on_last_gpu;
} devices[MAX_DEVICES], *current;
static int count, fault, uvm = -1;
static char *ptx, kernel;
static uint32_t *memory;
static size_t memory_size;

static int is_loaded(const char *release) { return has("/proc/driver/nvidia/version", release); }

static int is_denied(const char *path) { return access(path, R_OK | W_OK) && errno == EACCES; }

static int read_devices(struct device *all) {
    FILE *file = fopen("/var/lib/standin/cuda-devices", "r");
    struct device d;
    char node[32];
    int found = 0;
    if (!file) return 0;
    while (found < MAX_DEVICES &&
           fscanf(file, "%47s %47s %d %23s %d %d", d.uuid, d.gpu, &d.minor, d.mode, &d.jobs, &d.is_on_last_gpu) == 6) {
        snprintf(node, sizeof node, "/dev/nvidia%d", d.minor);
        if (!is_denied(node)) all[found++] = d;
    }
    fclose(file);
    return found;
}

/* An index, or the start of a UUID. That of a GPU in MIG mode stands for its first instance. */
static int is_named(const struct device *d, const char *name) {
    char *end;
    long index = strtol(name, &end, 10);
    if (!*end) return index == d->minor;
    return !strncmp(d->uuid, name, strlen(name)) || !strncmp(d->gpu, name, strlen(name));
}

static void choose_devices(void) {
    struct device all[MAX_DEVICES];
    int found = read_devices(all);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    count = 0;
    if (!visible) memcpy(devices, all, (count = found) * sizeof *all);
    else for (char *name = strtok(strdupa(visible), ","); name && count < found; name = strtok(NULL, ",")) {
        int i = 0;
        while (i < found && !is_named(&all[i], name)) i++;
        if (i == found) break; /* the list ends at the first name that is wrong */
        devices[count++] = all[i];
    }
    /* A process that sees a MIG instance sees nothing else. */
    for (int i = 0; i < count; i++)
        if (devices[i].uuid[0] == 'M') devices[0] = devices[i], count = 1;
}

int cuInit(unsigned flags) {
    Dl_info self;
    char path[PATH_MAX];
    if (flags) return 1;
    if (!has("/proc/driver/nvidia/version", "NVRM")) return 100;
    if (is_denied("/proc/driver/nvidia/control") || is_denied("/dev/nvidiactl")) return 100;
    if (!dladdr(cuInit, &self) || !realpath(self.dli_fname, path)) return 999;
    const char *release = strstr(path, "libcuda.so.") + strlen("libcuda.so.");
    if (strchr(release, '.') && !is_loaded(release)) return 803;
    if (!access("/proc/driver/nvidia/no-uvm", F_OK) || is_denied("/dev/nvidia-uvm")) return 999;
    if (is_loaded(NOT_STARTING)) return 999;
    if (any_has("/sys/bus/pci/devices/*/class", "0x0680") && !any_has("/proc/[0-9]*/comm", "nv-fabricmanage")) return 802;
    if (uvm < 0) uvm = open("/dev/nvidia-uvm", O_RDONLY | O_CLOEXEC);
    if (!count) choose_devices();
    return count ? 0 : 100;
}

int cuDeviceGetCount(int *found) {
    NEEDS_INIT;
    *found = count;
    return 0;
}

int cuDeviceGet(int *device, int ordinal) {
    NEEDS_DEVICE(ordinal);
    *device = ordinal;
    return 0;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device) {
    NEEDS_DEVICE(device);
    const char *text = devices[device].uuid + strlen("GPU");
    for (int i = 0; i < 16; i++, text += 2) {
        text += *text == '-';
        sscanf(text, "%2hhx", &uuid[i]);
    }
    return 0;
}

int cuDeviceGetUuid(unsigned char *uuid, int device) { return cuDeviceGetUuid_v2(uuid, device); }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    NEEDS_DEVICE(device);
    if (attribute != 20) return 1; /* only the compute mode */
    const char *mode = devices[device].mode;
    *value = !strcmp(mode, "Prohibited") ? 2 : !strcmp(mode, "Exclusive_Process") ? 3 : 0;
    return 0;
}

int cuCtxCreate_v2(void **context, unsigned flags, int device) {
    int mode, code = cuDeviceGetAttribute(&mode, 20, device);
    if (code) return code;
    if (mode == 2 || (mode == 3 && devices[device].jobs)) return 46;
    if (uvm >= 0) mmap(NULL, 4096, PROT_READ, MAP_SHARED, uvm, 0);
    *context = current = &devices[device];
    return 0;
}

int cuCtxDestroy_v2(void *context) {
    NEEDS_INIT;
    if (!context || context != current) return 201;
    current = NULL, ptx = NULL, memory = NULL, memory_size = fault = 0;
    return 0;
}

int cuModuleLoadData(void **module, const char *image) {
    NEEDS_CONTEXT;
    if (!strstr(image, ".version ") || !strstr(image, ".target sm_")) return 218;
    *module = ptx = strdup(image);
    return 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    char entry[128];
    NEEDS_CONTEXT;
    if (!module || module != ptx) return 400;
    snprintf(entry, sizeof entry, ".entry %s(", name);
    if (!strstr(ptx, entry)) return 500;
    *function = &kernel;
    return 0;
}

/* There is room for one allocation. */
int cuMemAlloc_v2(uint32_t **address, size_t size) {
    NEEDS_CONTEXT;
    if (!size) return 1;
    if (memory || !(*address = memory = malloc(size))) return 2;
    memory_size = size;
    return 0;
}

static int is_allocated(const void *address, size_t size) { return address == memory && size <= memory_size; }

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) {
    NEEDS_CONTEXT;
    if (!is_allocated(to, size)) return 1;
    memcpy(to, from, size);
    return 0;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) {
    NEEDS_CONTEXT;
    if (!is_allocated(from, size)) return 1;
    memcpy(to, from, size);
    return 0;
}

int cuLaunchKernel(void *function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **parameters, void **extra) {
    NEEDS_CONTEXT;
    if (function != &kernel || !ptx || stream) return 400;
    if (!blocks || !threads || threads > 1024 || grid_y * grid_z * block_y * block_z != 1 || !parameters || extra) return 1;
    uint32_t *values = *(uint32_t **)parameters[0], total = blocks * threads;
    /* A kernel's fault is reported by the calls that follow the launch. */
    if (!is_allocated(values, total * sizeof *values)) return fault = 700, 0;
    for (uint32_t i = 0; i < total; i++) values[i] = values[i] * 1664525 + i;
    if (is_loaded(MISCOMPUTING) && current->is_on_last_gpu) values[total - 1] ^= 1;
    return 0;
}

int cuCtxSynchronize(void) {
    NEEDS_CONTEXT;
    while (is_loaded(HANGING)) pause();
    return 0;
}

int cuGetErrorName(int code, const char **name) {
    static const char *const names[1000] = {
        [0] = "CUDA_SUCCESS",
        [1] = "CUDA_ERROR_INVALID_VALUE",
        [2] = "CUDA_ERROR_OUT_OF_MEMORY",
        [3] = "CUDA_ERROR_NOT_INITIALIZED",
        [46] = "CUDA_ERROR_DEVICE_UNAVAILABLE",
        [100] = "CUDA_ERROR_NO_DEVICE",
        [101] = "CUDA_ERROR_INVALID_DEVICE",
        [201] = "CUDA_ERROR_INVALID_CONTEXT",
        [218] = "CUDA_ERROR_INVALID_PTX",
        [400] = "CUDA_ERROR_INVALID_HANDLE",
        [500] = "CUDA_ERROR_NOT_FOUND",
        [700] = "CUDA_ERROR_ILLEGAL_ADDRESS",
        [802] = "CUDA_ERROR_SYSTEM_NOT_READY",
        [803] = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
        [999] = "CUDA_ERROR_UNKNOWN",
    };
    *name = code >= 0 && code < 1000 ? names[code] : NULL;
    return !*name;
}
