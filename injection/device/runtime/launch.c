/* Launches, and questions about kernels. */
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "injection/device/runtime/runtime.h"

/* The arguments of a <<<...>>> launch may themselves launch kernels. */
enum { MAX_NESTED_LAUNCHES = 16 };

static _Thread_local cudaLaunchConfig_t pending[MAX_NESTED_LAUNCHES];
static _Thread_local unsigned pending_count;

EXPORTED unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                              cudaStream_t stream)
{
    if (pending_count == MAX_NESTED_LAUNCHES)
        return runtime_result(cudaErrorInvalidConfiguration);
    pending[pending_count++] = (cudaLaunchConfig_t){grid, block, shared_bytes, stream};
    return cudaSuccess;
}

EXPORTED cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                                cudaStream_t *stream)
{
    if (pending_count == 0)
        return runtime_result(cudaErrorMissingConfiguration);

    const cudaLaunchConfig_t *config = &pending[--pending_count];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared_bytes = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

/* The caller ignores a failure and never asks again, so loading waits for the launch. */
EXPORTED cudaError_t __cudaGetKernel(cudaKernel_t *handle, const void *stub)
{
    *handle = (cudaKernel_t)stub;
    return cudaSuccess;
}

static bool shape_is_valid(dim3 grid, dim3 block)
{
    return grid.x - 1 < 0x7fffffff && grid.y - 1 < 65535 && grid.z - 1 < 65535 &&
           block.x - 1 < 1024 && block.y - 1 < 1024 && block.z - 1 < 64 &&
           block.x * block.y * block.z <= 1024;
}

static CUlaunchConfig driver_config(const cudaLaunchConfig_t *config)
{
    dim3 grid = config->gridDim, block = config->blockDim;
    unsigned shared_bytes = (unsigned)MIN(config->dynamicSmemBytes, UINT32_MAX);

    _Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "one layout");
    return (CUlaunchConfig){grid.x,          grid.y,         grid.z,
                            block.x,         block.y,        block.z,
                            shared_bytes,    config->stream, (CUlaunchAttribute *)config->attrs,
                            config->numAttrs};
}

enum launch_call { PLAIN, COOPERATIVE, EXTENDED };

static int call_driver(enum launch_call call, const cudaLaunchConfig_t *config, CUkernel kernel,
                       void **arguments)
{
    dim3 grid = config->gridDim, block = config->blockDim;
    unsigned shared_bytes = (unsigned)MIN(config->dynamicSmemBytes, UINT32_MAX);
    CUfunction function = (CUfunction)kernel;
    if (call == PLAIN)
        return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                              shared_bytes, config->stream, arguments, NULL);
    if (call == COOPERATIVE)
        return cuLaunchCooperativeKernel(function, grid.x, grid.y, grid.z, block.x, block.y,
                                         block.z, shared_bytes, config->stream, arguments);

    CUlaunchConfig extended = driver_config(config);
    return cuLaunchKernelEx(&extended, function, arguments, NULL);
}

/* The driver sees even a launch of a bad shape, so that it can say which limit that breaks. */
static int launch(enum launch_call call, const cudaLaunchConfig_t *config, const void *stub,
                  void **arguments)
{
    CUkernel kernel;
    int result = config ? registry_kernel(stub, &kernel) : cudaErrorInvalidValue;

    if (result != cudaSuccess)
        return result;
    result = call_driver(call, config, kernel, arguments);
    return shape_is_valid(config->gridDim, config->blockDim) ? result
                                                             : cudaErrorInvalidConfiguration;
}

#define ATTRIBUTE(name, member)                                               \
    {                                                                         \
        CU_FUNC_ATTRIBUTE_##name, offsetof(struct cudaFuncAttributes, member) \
    }

static int get_attributes(struct cudaFuncAttributes *attributes, CUfunction function)
{
    static const struct {
        CUfunction_attribute attribute;
        size_t offset;
    } members[] = {
        ATTRIBUTE(SHARED_SIZE_BYTES, sharedSizeBytes),
        ATTRIBUTE(CONST_SIZE_BYTES, constSizeBytes),
        ATTRIBUTE(LOCAL_SIZE_BYTES, localSizeBytes),
        ATTRIBUTE(MAX_THREADS_PER_BLOCK, maxThreadsPerBlock),
        ATTRIBUTE(NUM_REGS, numRegs),
        ATTRIBUTE(PTX_VERSION, ptxVersion),
        ATTRIBUTE(BINARY_VERSION, binaryVersion),
        ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES, maxDynamicSharedSizeBytes),
        ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT, preferredShmemCarveout),
    };
    CUresult result = CUDA_SUCCESS;

    if (!attributes)
        return cudaErrorInvalidValue;
    /* A size_t member is little-endian, so an int fills its low half. */
    memset(attributes, 0, sizeof *attributes);
    for (size_t i = 0; i < COUNT_OF(members) && result == CUDA_SUCCESS; i++)
        result = cuFuncGetAttribute((int *)((char *)attributes + members[i].offset),
                                    members[i].attribute, function);
    return result;
}

static int ask_about_clusters(__typeof__(cuOccupancyMaxActiveClusters) *ask, int *answer,
                              CUfunction function, const cudaLaunchConfig_t *config)
{
    if (!config)
        return cudaErrorInvalidValue;

    CUlaunchConfig converted = driver_config(config);

    return ask(answer, function, &converted);
}

/* The result of an expression about `function`, which is what `stub` stands for. */
#define WITH_FUNCTION(stub, call)                                        \
    __extension__({                                                      \
        CUfunction function = NULL;                                      \
        WITH_CONTEXT(registry_function(stub, &function) ?: (int)(call)); \
    })

#define CONFIG (&(cudaLaunchConfig_t){grid, block, shared_bytes, stream})

/* clang-format off */
FORWARD(cudaLaunchKernel,
        (const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
         cudaStream_t stream),
        WITH_CONTEXT(launch(PLAIN, CONFIG, stub, arguments)))
FORWARD(__cudaLaunchKernel,
        (cudaKernel_t handle, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
         cudaStream_t stream),
        WITH_CONTEXT(launch(PLAIN, CONFIG, handle, arguments)))
FORWARD(cudaLaunchCooperativeKernel,
        (const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
         cudaStream_t stream),
        WITH_CONTEXT(launch(COOPERATIVE, CONFIG, stub, arguments)))
FORWARD(cudaLaunchKernelExC, (const cudaLaunchConfig_t *config, const void *stub, void **arguments),
        WITH_CONTEXT(launch(EXTENDED, config, stub, arguments)))

FORWARD(cudaGetKernel, (cudaKernel_t *kernel, const void *stub),
        WITH_CONTEXT(registry_kernel(stub, kernel)))
FORWARD(cudaGetFuncBySymbol, (cudaFunction_t *function, const void *stub),
        WITH_CONTEXT(registry_function(stub, function)))
FORWARD(cudaFuncGetAttributes, (struct cudaFuncAttributes *attributes, const void *stub),
        WITH_FUNCTION(stub, get_attributes(attributes, function)))
FORWARD(cudaFuncSetAttribute, (const void *stub, enum cudaFuncAttribute attribute, int value),
        WITH_FUNCTION(stub, cuFuncSetAttribute(function, (CUfunction_attribute)attribute, value)))
FORWARD(cudaKernelSetAttributeForDevice,
        (cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value, int device),
        WITH_DRIVER(cuKernelSetAttribute((CUfunction_attribute)attribute, value, kernel, device)))
FORWARD(cudaFuncSetCacheConfig, (const void *stub, enum cudaFuncCache config),
        WITH_FUNCTION(stub, cuFuncSetCacheConfig(function, (CUfunc_cache)config)))
FORWARD(cudaFuncSetSharedMemConfig, (const void *stub, enum cudaSharedMemConfig config),
        WITH_FUNCTION(stub, cuFuncSetSharedMemConfig(function, (CUsharedconfig)config)))
FORWARD(cudaFuncGetName, (const char **name, const void *stub),
        WITH_FUNCTION(stub, cuFuncGetName(name, function)))
FORWARD(cudaFuncGetParamInfo, (const void *stub, size_t index, size_t *offset, size_t *bytes),
        WITH_FUNCTION(stub, cuFuncGetParamInfo(function, index, offset, bytes)))

FORWARD(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
        (int *blocks, const void *stub, int threads, size_t shared_bytes),
        WITH_FUNCTION(stub, cuOccupancyMaxActiveBlocksPerMultiprocessor(
                                blocks, function, threads, shared_bytes)))
FORWARD(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        (int *blocks, const void *stub, int threads, size_t shared_bytes, unsigned flags),
        WITH_FUNCTION(stub, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
                                blocks, function, threads, shared_bytes, flags)))
FORWARD(cudaOccupancyMaxActiveClusters,
        (int *clusters, const void *stub, const cudaLaunchConfig_t *config),
        WITH_FUNCTION(stub, ask_about_clusters(cuOccupancyMaxActiveClusters, clusters, function,
                                               config)))
FORWARD(cudaOccupancyMaxPotentialClusterSize,
        (int *blocks, const void *stub, const cudaLaunchConfig_t *config),
        WITH_FUNCTION(stub, ask_about_clusters(cuOccupancyMaxPotentialClusterSize, blocks, function,
                                               config)))
FORWARD(cudaOccupancyAvailableDynamicSMemPerBlock,
        (size_t *shared_bytes, const void *stub, int blocks, int threads),
        WITH_FUNCTION(stub, cuOccupancyAvailableDynamicSMemPerBlock(
                                shared_bytes, function, blocks, threads)))
/* clang-format on */
