/* Attributes and occupancy of functions and kernels. */
#include "analysis/binary/launch_limits.h"
#include "injection/bridge/occupancy.h"
#include "injection/device/driver/code.h"

static struct simulated_kernel *code_of(CUkernel kernel)
{
    return &kernel->library->code->kernels[kernel->index];
}

const char *function_name(CUfunction handle)
{
    if (object_find(&function_kind, handle))
        return handle->kernel->name;
    return object_find(&kernel_kind, handle) ? code_of((CUkernel)handle)->name : NULL;
}

static struct occupancy occupancy_of(const struct simulated_kernel *kernel, unsigned threads,
                                     size_t dynamic_shared_bytes)
{
    return simulated_kernel_occupancy(kernel, device_arch(NULL), threads, dynamic_shared_bytes);
}

unsigned function_thread_limit(const struct simulated_kernel *kernel)
{
    unsigned threads =
        MIN(kernel->resources.max_block_threads ?: UINT32_MAX, ARCH_MAX_BLOCK_THREADS);

    while (threads > ARCH_WARP_THREADS && occupancy_of(kernel, threads, 0).blocks_per_sm == 0)
        threads = (threads - 1) / ARCH_WARP_THREADS * ARCH_WARP_THREADS;
    return threads;
}

/* What was set for the function comes before what was set for its kernel. */
static const struct function_settings *settings_of(CUfunction function)
{
    CUmodule module = function->module;
    CUkernel kernel =
        module->library ? module->library->kernels[function->kernel - module->code->kernels] : NULL;

    return kernel && kernel->settings.has_shared_limit && !function->settings.has_shared_limit
               ? &kernel->settings
               : &function->settings;
}

static unsigned shared_limit(const struct simulated_kernel *kernel,
                             const struct function_settings *settings)
{
    if (settings->has_shared_limit)
        return (unsigned)settings->dynamic_shared_limit;
    return launch_limits_default_shared(&kernel->resources);
}

unsigned function_dynamic_shared_limit(CUfunction function)
{
    return shared_limit(function->kernel, settings_of(function));
}

struct occupancy function_occupancy(CUfunction function, unsigned threads,
                                    size_t dynamic_shared_bytes)
{
    if (dynamic_shared_bytes > function_dynamic_shared_limit(function))
        return (struct occupancy){threads};
    return occupancy_of(function->kernel, threads, dynamic_shared_bytes);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute,
                              const struct simulated_kernel *kernel,
                              const struct function_settings *settings)
{
    const struct simulated_module *module = kernel->module;
    const struct kernel_resources *resources = &kernel->resources;
    unsigned binary_version = module->cubin ? cubin_arch(module->cubin).number : module->device;
    const unsigned answers[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = resources->shared_bytes,
        [CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = resources->constant_bytes,
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = resources->stack_bytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = resources->registers ?: ASSUMED_REGISTERS,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = module->source.ptx_arch.number ?: binary_version,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = binary_version,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = shared_limit(kernel, settings),
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = (unsigned)settings->carveout_percent,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = resources->cluster[0] ?: settings->cluster[0],
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = resources->cluster[1] ?: settings->cluster[1],
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = resources->cluster[2] ?: settings->cluster[2],
        [CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] = settings->allows_large_clusters,
    };

    /* This one takes a search, and every launch asks for some of the others. */
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        return PUT(value, (int)function_thread_limit(kernel));
    return REQUIRE((unsigned)attribute < COUNT_OF(answers)) ?: PUT(value, (int)answers[attribute]);
}

unsigned function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    int value = 0;

    get_attribute(&value, attribute, function->kernel, settings_of(function));
    return value;
}

static CUresult set_attribute(CUfunction_attribute attribute, int value,
                              const struct simulated_kernel *kernel,
                              struct function_settings *settings)
{
    int room = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
               (int)kernel->resources.shared_bytes;

    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
        value <= room) {
        settings->has_shared_limit = true;
        settings->dynamic_shared_limit = value;
        return CUDA_SUCCESS;
    }
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
        value <= 100) {
        settings->carveout_percent = value;
        return CUDA_SUCCESS;
    }
    if (attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
        attribute <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)
        settings->cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        settings->allows_large_clusters = value;
    return REQUIRE(attribute > CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET &&
                   attribute < CU_FUNC_ATTRIBUTE_MAX);
}

static CUresult get_parameter(const struct simulated_kernel *kernel, size_t index, size_t *offset,
                              size_t *bytes)
{
    return REQUIRE(index < kernel->parameter_count) ?: PUT(offset, kernel->parameters[index].offset)
               ?: PUT_IF_ASKED(bytes, kernel->parameters[index].size);
}

static CUresult count_blocks(int *blocks, CUfunction function, int threads, size_t shared_bytes)
{
    if (threads <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    if ((unsigned)threads > function_thread_limit(function->kernel))
        return PUT(blocks, 0);
    return PUT(blocks,
               (int)function_occupancy(function, (unsigned)threads, shared_bytes).blocks_per_sm);
}

/* The largest block among those that keep the most threads resident. */
static CUresult suggest_shape(int *grid, int *block, CUfunction function,
                              CUoccupancyB2DSize shared_for, size_t shared_bytes, int limit)
{
    unsigned threads =
        MIN(function_thread_limit(function->kernel), limit > 0 ? (unsigned)limit : UINT32_MAX);
    unsigned best_threads = 0, best_blocks = 0;

    for (; threads > 0; threads = (threads - 1) / ARCH_WARP_THREADS * ARCH_WARP_THREADS) {
        size_t bytes = shared_for ? shared_for((int)threads) : shared_bytes;
        unsigned blocks = function_occupancy(function, threads, bytes).blocks_per_sm;

        if (blocks * threads > best_blocks * best_threads) {
            best_threads = threads;
            best_blocks = blocks;
        }
    }
    return PUT(block, (int)best_threads)
               ?: PUT(grid, (int)best_blocks *
                                device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
}

static CUresult available_shared(size_t *bytes, CUfunction function, int blocks, int threads)
{
    unsigned fits = 0, too_much = function_dynamic_shared_limit(function) + 1;

    if (blocks <= 0 || threads <= 0 ||
        function_occupancy(function, (unsigned)threads, 0).blocks_per_sm < (unsigned)blocks)
        return CUDA_ERROR_INVALID_VALUE;
    while (too_much - fits > 1) {
        unsigned middle = fits + (too_much - fits) / 2;

        if (function_occupancy(function, (unsigned)threads, middle).blocks_per_sm >=
            (unsigned)blocks)
            fits = middle;
        else
            too_much = middle;
    }
    return PUT(bytes, fits);
}

/* For calls that take a function, a CUkernel, or either. */
#define WITH_FUNCTION(body) WITH_DRIVER(CHECK_HANDLE(&function_kind, function) ?: (body))
#define WITH_KERNEL(body) WITH_DRIVER(CHECK_HANDLE(&kernel_kind, kernel) ?: (body))
#define WITH_EITHER(body) WITH_CONTEXT(function_resolve(&function) ?: (body))

/* clang-format off */
FORWARD(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction function),
        WITH_EITHER(get_attribute(value, attribute, function->kernel, settings_of(function))))
FORWARD(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value),
        WITH_EITHER(set_attribute(attribute, value, function->kernel, &function->settings)))
FORWARD(cuFuncSetCacheConfig, (CUfunction function, UNREAD CUfunc_cache config),
        WITH_FUNCTION(CUDA_SUCCESS))
FORWARD(cuFuncSetSharedMemConfig, (CUfunction function, UNREAD CUsharedconfig config),
        WITH_FUNCTION(CUDA_SUCCESS))
FORWARD(cuFuncGetModule, (CUmodule *module, CUfunction function),
        WITH_FUNCTION(PUT(module, function->module)))
FORWARD(cuFuncGetName, (const char **name, CUfunction function),
        WITH_FUNCTION(PUT(name, function->kernel->name)))
FORWARD(cuFuncGetParamInfo, (CUfunction function, size_t index, size_t *offset, size_t *bytes),
        WITH_FUNCTION(get_parameter(function->kernel, index, offset, bytes)))
FORWARD(cuFuncIsLoaded, (CUfunctionLoadingState *state, CUfunction function),
        WITH_FUNCTION(PUT(state, CU_FUNCTION_LOADING_STATE_LOADED)))
FORWARD(cuFuncLoad, (CUfunction function), WITH_FUNCTION(CUDA_SUCCESS))

FORWARD(cuKernelGetAttribute,
        (int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device),
        WITH_KERNEL(device_check(device)
                        ?: get_attribute(value, attribute, code_of(kernel), &kernel->settings)))
FORWARD(cuKernelSetAttribute,
        (CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device),
        WITH_KERNEL(device_check(device)
                        ?: set_attribute(attribute, value, code_of(kernel), &kernel->settings)))
FORWARD(cuKernelSetCacheConfig, (CUkernel kernel, UNREAD CUfunc_cache config, CUdevice device),
        WITH_KERNEL(device_check(device)))
FORWARD(cuKernelGetName, (const char **name, CUkernel kernel),
        WITH_KERNEL(PUT(name, code_of(kernel)->name)))
FORWARD(cuKernelGetParamInfo, (CUkernel kernel, size_t index, size_t *offset, size_t *bytes),
        WITH_KERNEL(get_parameter(code_of(kernel), index, offset, bytes)))

FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessor,
        (int *blocks, CUfunction function, int threads, size_t shared_bytes),
        WITH_EITHER(count_blocks(blocks, function, threads, shared_bytes)))
FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        (int *blocks, CUfunction function, int threads, size_t shared_bytes, UNREAD unsigned flags),
        WITH_EITHER(count_blocks(blocks, function, threads, shared_bytes)))
FORWARD(cuOccupancyMaxPotentialBlockSize,
        (int *grid, int *block, CUfunction function, CUoccupancyB2DSize shared_for,
         size_t shared_bytes, int limit),
        WITH_EITHER(suggest_shape(grid, block, function, shared_for, shared_bytes, limit)))
FORWARD(cuOccupancyMaxPotentialBlockSizeWithFlags,
        (int *grid, int *block, CUfunction function, CUoccupancyB2DSize shared_for,
         size_t shared_bytes, int limit, UNREAD unsigned flags),
        WITH_EITHER(suggest_shape(grid, block, function, shared_for, shared_bytes, limit)))
FORWARD(cuOccupancyAvailableDynamicSMemPerBlock,
        (size_t *bytes, CUfunction function, int blocks, int threads),
        WITH_EITHER(available_shared(bytes, function, blocks, threads)))
/* clang-format on */
