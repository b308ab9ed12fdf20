/* The self-test as a CUDA program. It needs no toolkit, since the driver compiles its PTX. */
#include <cuda.h>
#include <dlfcn.h>

#include "base/macros.h"
#include "profiler/views/doctor/self_test.h"

#define LEAST_STREAM_BYTES (8 * MIB)

extern const char self_test_ptx[];

/* cuda.h turns several of these names into versioned ones, which are the symbols to look up. */
/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                          \
    X(cuInit) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuMemAlloc) X(cuMemFree)            \
    X(cuMemsetD8) X(cuMemcpyDtoH) X(cuLaunchKernel) X(cuStreamSynchronize)
/* clang-format on */
#define SYMBOL_NAME(name) #name

static struct {
#define FIELD(name) __typeof__(name) *(name);
    DRIVER_FUNCTIONS(FIELD)
#undef FIELD
} driver;

#define CALL(name, ...) succeeded(driver.name(__VA_ARGS__), #name, err)

static bool succeeded(CUresult result, const char *call, struct error *err)
{
    return result == CUDA_SUCCESS || error_set(err, "%s returned %d", call, (int)result);
}

static bool load_driver(struct error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool complete = true;

    if (!library)
        return error_set(err, "%s", dlerror());
#define BIND(name) complete &= (*(void **)&driver.name = dlsym(library, SYMBOL_NAME(name))) != NULL;
    DRIVER_FUNCTIONS(BIND)
#undef BIND
    return complete || error_set(err, "libcuda.so.1 lacks a function of CUDA 12");
}

static bool launch(CUmodule module, const char *name, unsigned blocks, void **arguments,
                   struct error *err)
{
    CUfunction kernel;

    return CALL(cuModuleGetFunction, &kernel, module, name) && CALL(cuStreamSynchronize, NULL) &&
           CALL(cuLaunchKernel, kernel, blocks, 1, 1, SELF_TEST_BLOCK_THREADS, 1, 1, 0, NULL,
                arguments, NULL) &&
           CALL(cuStreamSynchronize, NULL);
}

/* These kernels leave each thread's lane number in its word of the buffer. */
static bool launch_and_compare(CUmodule module, const char *name, unsigned blocks,
                               CUdeviceptr buffer, unsigned argument, struct error *err)
{
    static unsigned words[SELF_TEST_CONFLICTING_BLOCKS * SELF_TEST_BLOCK_THREADS];
    size_t count = (size_t)blocks * SELF_TEST_BLOCK_THREADS;

    if (!CALL(cuMemsetD8, buffer, 0xff, sizeof words) ||
        !launch(module, name, blocks, (void *[]){&buffer, &argument}, err) ||
        !CALL(cuMemcpyDtoH, words, buffer, count * sizeof *words))
        return false;
    for (size_t i = 0; i < count; i++)
        if (words[i] != i % 32)
            return error_set(err, "thread %zu of %s computed %u", i, name, words[i]);
    return true;
}

bool self_test_launch(struct error *err)
{
    CUcontext context;
    CUmodule module;
    CUdeviceptr buffer;
    int l2_bytes;

    if (!load_driver(err) || !CALL(cuInit, 0) || !CALL(cuDevicePrimaryCtxRetain, &context, 0) ||
        !CALL(cuCtxSetCurrent, context) || !CALL(cuModuleLoadData, &module, self_test_ptx) ||
        !CALL(cuDeviceGetAttribute, &l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 0))
        return false;

    /* Twice the L2 cache, so that at least half must come from DRAM. */
    size_t bytes = ROUND_UP(MAX(2 * (size_t)l2_bytes, LEAST_STREAM_BYTES), MIB);
    size_t stream_blocks = bytes / SELF_TEST_STREAM_BYTES_PER_THREAD / SELF_TEST_BLOCK_THREADS;

    return CALL(cuMemAlloc, &buffer, bytes) &&
           launch_and_compare(module, "strided", SELF_TEST_CONFLICTING_BLOCKS, buffer, 32, err) &&
           launch_and_compare(module, "strided", SELF_TEST_PADDED_BLOCKS, buffer, 33, err) &&
           launch_and_compare(module, "local_array", SELF_TEST_LOCAL_BLOCKS, buffer, 0, err) &&
           launch(module, "stream", (unsigned)stream_blocks, (void *[]){&buffer}, err) &&
           CALL(cuMemFree, buffer);
}
