/* Kernel launches: checking one as CUDA does, and running it on the simulator. */
#include <stdio.h>

#include "analysis/binary/launch_limits.h"
#include "analysis/binary/names.h"
#include "injection/device/driver/code.h"
#include "injection/device/driver/work.h"

enum { MAX_PARAMETER_BYTES = 32764 };

static uint64_t volume(const unsigned size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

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

/* The other attributes are hints about scheduling and caches. */
static CUresult read_attributes(struct kernel_work *work, const CUlaunchConfig *config)
{
    const uint32_t *compiled = work->function->kernel->resources.cluster;
    bool clustered = volume(compiled) > 1;

    if (config->numAttrs && !config->attrs)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;

        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            work->cooperative = value->cooperative;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            clustered |=
                value->clusterDim.x > 1 || value->clusterDim.y > 1 || value->clusterDim.z > 1;
    }
    if (clustered)
        return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                              "Thread block clusters are not simulated.");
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
    return read_attributes(work, config) ?: check_shape(work) ?: read_arguments(work, extra);
}

/* A graph may outlive the module of one of its kernels. */
static CUresult check_function(const struct kernel_work *work)
{
    bool alive = object_find(&function_kind, work->function) &&
                 work->function->object.id == work->function_id;

    return alive ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static const void *argument(const struct kernel_work *work, size_t index)
{
    return work->parameters
               ? work->parameters[index]
               : (const char *)work->packed + work->function->kernel->parameters[index].offset;
}

CUresult kernel_keep_arguments(struct kernel_work *work)
{
    if (check_function(work) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_HANDLE;

    const struct simulated_kernel *kernel = work->function->kernel;
    size_t count = kernel->parameter_count, bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = MAX(bytes, kernel->parameters[i].offset + kernel->parameters[i].size);

    void **kept = malloc((count + 1) * sizeof *kept + bytes);
    if (!kept)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        kept[i] = memcpy((char *)(kept + count) + kernel->parameters[i].offset, argument(work, i),
                         kernel->parameters[i].size);
    work->parameters = kept;
    return CUDA_SUCCESS;
}

/* Lays the arguments out as the form that runs wants them. NULL if they are too large. */
static const void *pack_arguments(const struct kernel_work *work)
{
    static _Alignas(64) char packed[MAX_PARAMETER_BYTES]; /* one launch runs at a time */
    const struct simulated_kernel *kernel = work->function->kernel;
    const struct sim_kernel_info *info = sim_kernel_info(kernel->code);

    if (info->parameter_bytes > sizeof packed)
        return NULL;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        memcpy(packed + info->parameters[i].offset, argument(work, i), info->parameters[i].bytes);
    return packed;
}

/* A launch that a kernel has made. */
struct child {
    struct kernel_work work; /* owns its `parameters` */
    bool is_tail;
};

typedef ARRAY(struct child) child_list;

struct running {
    struct driver_launch launch;
    atomic_bool cancel;
    CUmodule module;
    child_list *children;
};

static bool launch_child(void *data, const struct sim_child *asked)
{
    struct running *running = data;
    struct simulated_module *code = running->module->code;
    struct simulated_kernel *kernel = simulated_module_find(code, asked->name);
    struct child child = {
        {.grid = {asked->grid[0], asked->grid[1], asked->grid[2]},
         .block = {asked->block[0], asked->block[1], asked->block[2]},
         .shared_bytes = asked->dynamic_shared_bytes,
         .packed = asked->parameters,
         .packed_bytes = asked->parameter_bytes},
        asked->is_tail,
    };

    if (!kernel || !array_reserve(running->children, 1) ||
        module_function(&child.work.function, running->module, (size_t)(kernel - code->kernels)))
        return false;
    child.work.function_id = child.work.function->object.id;
    if (check_shape(&child.work) ?: read_arguments(&child.work, NULL) ?: kernel_keep_arguments(&child.work))
        return false;
    running->children->items[running->children->count++] = child;
    return true;
}

static void print(void *data, const char *text, size_t length)
{
    CUcontext context = ((struct running *)data)->launch.place.context;

    text_append(&context->printed, text, length);
    if (context->printed.length >= context->limits[CU_LIMIT_PRINTF_FIFO_SIZE])
        context_flush_output(context);
}

static void progress(void *data, uint64_t blocks_done, uint64_t blocks)
{
    struct running *running = data;

    if (!driver_owner.kernel_continues(&running->launch, blocks_done, blocks))
        running->cancel = true;
}

static void simulate(const struct kernel_work *work, const void *arguments, struct running *running,
                     struct sim_result *result)
{
    const struct simulated_kernel *kernel = work->function->kernel;
    struct sim_launch launch = {
        .grid = {work->grid[0], work->grid[1], work->grid[2]},
        .block = {work->block[0], work->block[1], work->block[2]},
        .dynamic_shared_bytes = work->shared_bytes,
        .parameters = arguments,
        .cooperative = work->cooperative,
        .memory = memory_for_kernels(),
        .l2_bytes = (uint64_t)device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .multiprocessors = (uint32_t)device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .threads = driver_settings.threads,
        .sample_blocks = driver_settings.sample_blocks,
        .cancel = &running->cancel,
        .print = print,
        .progress = driver_owner.kernel_continues ? progress : NULL,
        .launch_child = launch_child,
        .context = running,
    };

    sim_run(kernel->code, &launch, result);
}

struct ending {
    CUresult error;
    enum cause cause;
    bool is_fault; /* which ruins the context, as on a GPU */
};

static struct ending ending_of(enum sim_outcome outcome)
{
    switch (outcome) {
    case SIM_FINISHED:
        return (struct ending){CUDA_SUCCESS, CAUSE_NONE};
    case SIM_ILLEGAL_ADDRESS:
    case SIM_STACK_OVERFLOW:
        return (struct ending){CUDA_ERROR_ILLEGAL_ADDRESS, CAUSE_KERNEL_FAULT, true};
    case SIM_MISALIGNED_ADDRESS:
        return (struct ending){CUDA_ERROR_MISALIGNED_ADDRESS, CAUSE_KERNEL_FAULT, true};
    case SIM_ASSERTION:
        return (struct ending){CUDA_ERROR_ASSERT, CAUSE_KERNEL_FAULT, true};
    case SIM_TRAP:
    case SIM_DEADLOCK:
        return (struct ending){CUDA_ERROR_LAUNCH_FAILED, CAUSE_KERNEL_FAULT, true};
    case SIM_CANCELLED:
        return (struct ending){CUDA_ERROR_LAUNCH_TIMEOUT, CAUSE_LAUNCH_INTERRUPTED, true};
    case SIM_WAITS_FOR_UNSAMPLED:
        return (struct ending){CUDA_ERROR_LAUNCH_TIMEOUT, CAUSE_SAMPLED_BLOCKS};
    case SIM_OVER_MEMORY:
        return (struct ending){CUDA_ERROR_OUT_OF_MEMORY, CAUSE_UNSUPPORTED_CODE};
    default:
        return (struct ending){CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CODE};
    }
}

/* Most of the simulator's messages begin with the kernel's name, which it cannot demangle. */
static void explain(const struct driver_launch *launch, struct ending ending, const char *message)
{
    struct arena scratch = {0};
    const char *mangled = launch->kernel->name,
               *prefix = arena_printf(&scratch, "kernel %s", mangled);
    bool named = prefix && string_starts(message, prefix);

    driver_trouble(ending.error, ending.cause, "Kernel %.300s%s%s",
                   name_demangle(&scratch, mangled) ?: mangled, named ? "" : ": ",
                   named ? message + strlen(prefix) : message);
    arena_free(&scratch);
}

/*
 * A GPU's launch returns before the kernel faults, so a fault shows in the next call. The
 * simulator's own failures show both at once and at the next wait, since programs check either.
 */
static CUresult conclude(const struct driver_launch *launch, const struct sim_result *result)
{
    struct ending ending = ending_of(result->outcome);
    CUcontext context = launch->place.context;

    TELL(kernel_ended, launch, result, ending.cause);
    if (ending.error == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    context_flush_output(context);
    if (result->outcome == SIM_ASSERTION)
        fprintf(stderr, "%s\n", result->message.message);
    explain(launch, ending, result->message.message);
    *(ending.is_fault ? &context->fault : &context->unreported) = ending.error;
    return ending.is_fault ? CUDA_SUCCESS : ending.error;
}

static CUresult refuse(const struct driver_launch *launch, enum cause cause, const char *reason)
{
    TELL(kernel_ended, launch, NULL, cause);
    explain(launch, (struct ending){code_error(cause), cause}, reason);
    return code_error(cause);
}

static CUresult run_grid(const struct kernel_work *work, const struct driver_place *place,
                         child_list *children)
{
    if (check_function(work) != CUDA_SUCCESS ||
        work->function->module->object.context != place->context)
        return CUDA_ERROR_INVALID_HANDLE;

    CUmodule module = work->function->module;
    struct running running = {{
                                  .place = *place,
                                  .module_id = module->object.id,
                                  .kernel = work->function->kernel,
                                  .grid = {work->grid[0], work->grid[1], work->grid[2]},
                                  .block = {work->block[0], work->block[1], work->block[2]},
                                  .dynamic_shared_bytes = work->shared_bytes,
                              },
                              .module = module,
                              .children = children};
    if (driver_owner.kernel_begins && !driver_owner.kernel_begins(&running.launch)) {
        TELL(kernel_ended, &running.launch, NULL, CAUSE_NONE);
        return CUDA_SUCCESS;
    }

    struct error err;
    enum cause cause = simulated_kernel_prepare(work->function->kernel, &err);
    if (cause != CAUSE_NONE)
        return refuse(&running.launch, cause, err.message);

    const void *arguments = pack_arguments(work);
    if (!arguments)
        return refuse(&running.launch, CAUSE_UNREADABLE_PTX, "its parameters are too large");

    struct sim_result result = {SIM_OVER_MEMORY, {"out of memory"}};
    if (memory_for_kernels() && variables_place(module) == CUDA_SUCCESS)
        simulate(work, arguments, &running, &result);

    CUresult status = conclude(&running.launch, &result);
    sim_result_free(&result);
    return status;
}

/* Moves new children to the stack of those that wait, so that the first is on top, and tails last.
 */
static CUresult stack_children(child_list *waiting, child_list *born)
{
    if (!array_reserve(waiting, born->count))
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (int tails = 1; tails >= 0; tails--)
        for (size_t i = born->count; i-- > 0;)
            if (born->items[i].is_tail == tails)
                waiting->items[waiting->count++] = born->items[i];
    born->count = 0;
    return CUDA_SUCCESS;
}

static void free_children(child_list *children)
{
    array_each (child, children)
        free(child->work.parameters);
    array_free(children);
}

/* A launch is complete only when its children are, and theirs. */
CUresult kernel_run(const struct kernel_work *work, const struct driver_place *place)
{
    child_list waiting = {0}, born = {0};
    CUresult result = run_grid(work, place, &born);

    while (!result && !place->context->fault && (born.count || waiting.count) &&
           (result = stack_children(&waiting, &born)) == CUDA_SUCCESS) {
        struct child child = waiting.items[--waiting.count];

        result = run_grid(&child.work, place, &born);
        free(child.work.parameters);
    }
    free_children(&waiting);
    free_children(&born);
    return result;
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
