/* The calls that launch a kernel, and the checks that CUDA makes of them. */
#include "analysis/binary/launch_limits.h"
#include "analysis/binary/names.h"
#include "injection/device/driver/code.h"
#include "injection/device/driver/work.h"

static CUresult reject(const struct simulated_kernel *kernel, CUresult result, const char *why)
{
    struct arena scratch = {0};

    driver_trouble(result, CAUSE_LAUNCH_REJECTED, "Kernel %.300s: %s.",
                   name_demangle(&scratch, kernel->name) ?: kernel->name, why);
    arena_free(&scratch);
    return result;
}

static CUresult check_shape(const struct kernel_work *work)
{
    static const CUresult errors[] = {
        [LAUNCH_INVALID_SHAPE] = CUDA_ERROR_INVALID_VALUE,
        [LAUNCH_OUT_OF_RESOURCES] = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        [LAUNCH_TOO_LARGE_TO_COOPERATE] = CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
    };
    const struct simulated_kernel *kernel = work->function->kernel;
    struct launch_request request = {
        .grid = work->grid,
        .block = work->block,
        .dynamic_shared_bytes = work->shared_bytes,
        .dynamic_shared_limit = function_dynamic_shared_limit(work->function),
        .cooperative_multiprocessors =
            work->cooperative ? device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) : 0,
        .resources = &kernel->resources,
        .limits = arch_limits(device_arch(NULL)),
    };
    struct error why;
    enum launch_verdict verdict = launch_limits_check(&request, &why);

    return verdict == LAUNCH_FITS ? CUDA_SUCCESS : reject(kernel, errors[verdict], why.message);
}

static CUresult check_clusters(const struct kernel_work *work)
{
    struct error why;

    if (!work->cluster[0] || cluster_fits(work->function, work->cluster, work->grid, &why))
        return CUDA_SUCCESS;
    return reject(work->function->kernel, CUDA_ERROR_INVALID_CLUSTER_SIZE, why.message);
}

/* The other attributes are hints about scheduling and caches. */
static CUresult read_attributes(struct kernel_work *work, const CUlaunchConfig *config)
{
    if (config->numAttrs && !config->attrs)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            work->cooperative = config->attrs[i].value.cooperative;
    cluster_of_launch(work->cluster, work->function, config);
    return CUDA_SUCCESS;
}

static CUresult read_arguments(struct kernel_work *work, void **extra)
{
    const struct simulated_kernel *kernel = work->function->kernel;

    if (extra && work->parameters)
        return CUDA_ERROR_INVALID_VALUE;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            work->packed = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            work->packed_bytes = *(const size_t *)extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        uint64_t end = (uint64_t)kernel->parameters[i].offset + kernel->parameters[i].size;

        if (end > MAX_PARAMETER_BYTES ||
            (work->parameters ? !work->parameters[i] : !work->packed || end > work->packed_bytes))
            return reject(kernel, CUDA_ERROR_INVALID_VALUE, "an argument is missing or too large");
    }
    return CUDA_SUCCESS;
}

CUresult kernel_describe(struct kernel_work *work, const CUlaunchConfig *config,
                         CUfunction function, void **parameters, void **extra)
{
    CUresult result = REQUIRE(config) ?: function_resolve(&function);

    if (result != CUDA_SUCCESS)
        return result;
    *work = (struct kernel_work){
        .function = function,
        .function_id = function->object.id,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .shared_bytes = config->sharedMemBytes,
        .parameters = parameters,
    };
    return read_attributes(work, config) ?: check_shape(work) ?: check_clusters(work) ?: read_arguments(work, extra);
}

CUresult kernel_check(struct kernel_work *work)
{
    return check_shape(work) ?: read_arguments(work, NULL);
}

CUresult kernel_check_loaded(const struct kernel_work *work)
{
    bool alive = object_find(&function_kind, work->function) &&
                 work->function->object.id == work->function_id;

    return alive ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

const void *kernel_argument(const struct kernel_work *work, size_t index)
{
    return work->parameters
               ? work->parameters[index]
               : (const char *)work->packed + work->function->kernel->parameters[index].offset;
}

CUresult kernel_keep_arguments(struct kernel_work *work)
{
    if (kernel_check_loaded(work) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_HANDLE;

    const struct simulated_kernel *kernel = work->function->kernel;
    size_t count = kernel->parameter_count, bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = MAX(bytes, kernel->parameters[i].offset + kernel->parameters[i].size);

    void **kept = malloc((count + 1) * sizeof *kept + bytes);
    if (!kept)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        kept[i] = memcpy((char *)(kept + count) + kernel->parameters[i].offset,
                         kernel_argument(work, i), kernel->parameters[i].size);
    work->parameters = kept;
    return CUDA_SUCCESS;
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra)
{
    struct work work;

    work.type = CU_GRAPH_NODE_TYPE_KERNEL;
    return kernel_describe(&work.kernel, config, function, parameters, extra)
               ?: stream_submit(config->hStream, &work);
}

static CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};

#define SHAPE                                                                              \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
        unsigned block_z, unsigned shared_bytes, CUstream stream
#define CONFIG(attributes, count)                                                               \
    (&(CUlaunchConfig){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, \
                       attributes, count})
#define LAUNCH(shape, packed)                                                  \
    WITH_CONTEXT(launch(shape, function, parameters, packed), .config = shape, \
                 .function = function, .parameters = parameters, .extra = packed)

/* clang-format off */
FORWARD(cuLaunchKernel, (CUfunction function, SHAPE, void **parameters, void **extra),
        LAUNCH(CONFIG(NULL, 0), extra))
FORWARD(cuLaunchKernel_ptsz, (CUfunction function, SHAPE, void **parameters, void **extra),
        LAUNCH(CONFIG(NULL, 0), extra))
FORWARD(cuLaunchCooperativeKernel, (CUfunction function, SHAPE, void **parameters),
        LAUNCH(CONFIG(&cooperative, 1), NULL))
FORWARD(cuLaunchCooperativeKernel_ptsz, (CUfunction function, SHAPE, void **parameters),
        LAUNCH(CONFIG(&cooperative, 1), NULL))
FORWARD(cuLaunchKernelEx,
        (const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra),
        LAUNCH(config, extra))
FORWARD(cuLaunchKernelEx_ptsz,
        (const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra),
        LAUNCH(config, extra))
/* clang-format on */
