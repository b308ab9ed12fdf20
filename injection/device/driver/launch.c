/* Runs a launch on the simulator, and then the launches that its kernel made. */
#include <stdio.h>

#include "analysis/binary/names.h"
#include "injection/device/driver/code.h"
#include "injection/device/driver/work.h"

/* Lays the arguments out as the form that runs wants them. The caller frees the result. */
static void *pack_arguments(const struct kernel_work *work)
{
    enum { ALIGNMENT = 64 };
    const struct simulated_kernel *kernel = work->function->kernel;
    const struct sim_kernel_info *info = sim_kernel_info(kernel->code);
    char *packed = aligned_alloc(ALIGNMENT, ROUND_UP(info->parameter_bytes + 1, ALIGNMENT));

    if (packed)
        memset(packed, 0, info->parameter_bytes);
    for (size_t i = 0; packed && i < kernel->parameter_count; i++)
        memcpy(packed + info->parameters[i].offset, kernel_argument(work, i),
               info->parameters[i].bytes);
    return packed;
}

/* A launch that a kernel has made. */
struct child {
    struct kernel_work work; /* owns its `parameters` */
    bool is_tail;
};

typedef ARRAY(struct child) child_list;

struct simulation {
    void *arguments;
    struct sim_launch request;
    struct sim_result result;
};

/* A launch is complete only when its children are, and theirs. */
struct kernel_run {
    child_list born, unstarted;

    /* The latest grid. */
    struct driver_launch launch;
    CUmodule module;
    void *owners_data;
    struct simulation *simulation; /* NULL unless it is running or paused */
    atomic_bool cancel;
};

static bool launch_child(void *data, const struct sim_child *asked)
{
    struct kernel_run *running = data;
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

    if (!kernel || !array_reserve(&running->born, 1) ||
        module_function(&child.work.function, running->module, (size_t)(kernel - code->kernels)))
        return false;
    child.work.function_id = child.work.function->object.id;
    if (kernel_check(&child.work) ?: kernel_keep_arguments(&child.work))
        return false;
    running->born.items[running->born.count++] = child;
    return true;
}

static void print(void *data, const char *text, size_t length)
{
    CUcontext context = ((struct kernel_run *)data)->launch.place.context;

    text_append(&context->printed, text, length);
    if (context->printed.length >= context->limits[CU_LIMIT_PRINTF_FIFO_SIZE])
        context_flush_output(context);
}

static void progress(void *data, uint64_t blocks_done, uint64_t blocks)
{
    struct kernel_run *running = data;

    if (!driver_owner.kernel_continues(&running->launch, blocks_done, blocks))
        running->cancel = true;
}

static void simulate(const struct kernel_work *work, struct kernel_run *running)
{
    const struct simulated_kernel *kernel = work->function->kernel;
    struct simulation *simulation = running->simulation;

    simulation->request = (struct sim_launch){
        .grid = {work->grid[0], work->grid[1], work->grid[2]},
        .block = {work->block[0], work->block[1], work->block[2]},
        .dynamic_shared_bytes = work->shared_bytes,
        .parameters = simulation->arguments,
        .cooperative = work->cooperative,
        .cluster = {work->cluster[0], work->cluster[1], work->cluster[2]},
        .memory = memory_for_kernels(),
        .l2_bytes = (uint64_t)device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .multiprocessors = (uint32_t)device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .blocks_per_multiprocessor =
            function_occupancy(work->function, work->block[0] * work->block[1] * work->block[2],
                               work->shared_bytes)
                .blocks_per_sm,
        .threads = driver_settings.threads,
        .sample_blocks = driver_settings.sample_blocks,
        .tries_layouts = driver_owner.wants_layouts && driver_owner.wants_layouts(&running->launch),
        .may_pause = driver_owner.kernel_paused != NULL,
        .cancel = &running->cancel,
        .print = print,
        .progress = driver_owner.kernel_continues ? progress : NULL,
        .launch_child = launch_child,
        .context = running,
    };

    sim_run(kernel->code, &simulation->request, &simulation->result);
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
    case SIM_WAITING:
        return (struct ending){CUDA_ERROR_LAUNCH_TIMEOUT, CAUSE_KERNEL_WAITS, true};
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
static struct error sentence_about(const struct driver_launch *launch, const char *message)
{
    struct arena scratch = {0};
    const char *mangled = launch->kernel->name,
               *prefix = arena_printf(&scratch, "kernel %s", mangled);
    bool named = prefix && string_starts(message, prefix);
    struct error sentence;

    error_format(&sentence, "Kernel %.300s%s%s", name_demangle(&scratch, mangled) ?: mangled,
                 named ? "" : ": ", named ? message + strlen(prefix) : message);
    arena_free(&scratch);
    return sentence;
}

static void explain(const struct driver_launch *launch, struct ending ending, const char *message)
{
    driver_trouble(ending.error, ending.cause, "%s", sentence_about(launch, message).message);
}

/*
 * A GPU's launch returns before the kernel faults, so a fault shows in the next call. The
 * simulator's own failures show both at once and at the next wait, since programs check either.
 */
static CUresult conclude(const struct driver_launch *launch, const struct sim_result *result)
{
    struct ending ending = ending_of(result->outcome);
    CUcontext context = launch->place.context;

    NOTIFY_OWNER(kernel_ended, launch, result, ending.cause);
    if (ending.error == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    context_flush_output(context);
    if (result->outcome == SIM_ASSERTION)
        fprintf(stderr, "%s\n", result->message.message);
    explain(launch, ending, result->message.message);
    if (ending.is_fault)
        context->fault = context->fault ?: ending.error;
    else
        context->unreported = ending.error;
    return ending.is_fault ? CUDA_SUCCESS : ending.error;
}

static CUresult refuse(const struct driver_launch *launch, enum cause cause, const char *reason)
{
    NOTIFY_OWNER(kernel_ended, launch, NULL, cause);
    explain(launch, (struct ending){code_error(cause), cause}, reason);
    return code_error(cause);
}

static CUresult end_grid(struct kernel_run *running)
{
    struct simulation *simulation = running->simulation;
    CUresult status = conclude(&running->launch, &simulation->result);

    sim_result_free(&simulation->result);
    free(simulation->arguments);
    free(simulation);
    running->simulation = NULL;
    return status;
}

static CUresult pause_or_end_grid(struct kernel_run *running)
{
    const struct sim_result *result = &running->simulation->result;

    if (result->outcome != SIM_WAITING)
        return end_grid(running);
    driver_owner.kernel_paused(result->advanced,
                               sentence_about(&running->launch, result->message.message).message);
    return CUDA_SUCCESS;
}

static CUresult start_grid(const struct kernel_work *work, struct kernel_run *running)
{
    struct driver_place place = running->launch.place;

    if (kernel_check_loaded(work) != CUDA_SUCCESS ||
        work->function->module->object.context != place.context)
        return CUDA_ERROR_INVALID_HANDLE;
    running->module = work->function->module;
    running->launch = (struct driver_launch){
        .place = place,
        .module_id = running->module->object.id,
        .kernel = work->function->kernel,
        .grid = {work->grid[0], work->grid[1], work->grid[2]},
        .block = {work->block[0], work->block[1], work->block[2]},
        .dynamic_shared_bytes = work->shared_bytes,
        .owners_data = &running->owners_data,
    };
    if (driver_owner.kernel_begins && !driver_owner.kernel_begins(&running->launch)) {
        NOTIFY_OWNER(kernel_ended, &running->launch, NULL, CAUSE_NONE);
        return CUDA_SUCCESS;
    }

    struct error err;
    enum cause cause = simulated_kernel_prepare(work->function->kernel, &err);
    if (cause != CAUSE_NONE)
        return refuse(&running->launch, cause, err.message);

    struct simulation *simulation = calloc(1, sizeof *simulation);

    if (!simulation || !(simulation->arguments = pack_arguments(work)) || !memory_for_kernels() ||
        variables_place(running->module) != CUDA_SUCCESS) {
        free(simulation ? simulation->arguments : NULL);
        free(simulation);
        return conclude(&running->launch, &(struct sim_result){SIM_OVER_MEMORY, {"out of memory"}});
    }
    running->simulation = simulation;
    simulate(work, running);
    return pause_or_end_grid(running);
}

/*
 * Moves new children to the stack of those that wait, so that the first is on top, and tails last.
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

/*
 * Goes on after a grid gave `result`. Frees the run, and clears `*run`, unless a grid has paused.
 */
static CUresult run_children(struct kernel_run **run, CUresult result)
{
    struct kernel_run *running = *run;

    while (!running->simulation && !result && !running->launch.place.context->fault &&
           (running->born.count || running->unstarted.count) &&
           (result = stack_children(&running->unstarted, &running->born)) == CUDA_SUCCESS) {
        struct child child = running->unstarted.items[--running->unstarted.count];

        result = start_grid(&child.work, running);
        free(child.work.parameters);
    }
    if (running->simulation)
        return CUDA_SUCCESS;
    free_children(&running->unstarted);
    free_children(&running->born);
    free(running);
    *run = NULL;
    return result;
}

CUresult kernel_run(const struct kernel_work *work, const struct driver_place *place,
                    struct kernel_run **paused)
{
    *paused = calloc(1, sizeof **paused);
    if (!*paused)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*paused)->launch.place = *place;
    return run_children(paused, start_grid(work, *paused));
}

CUresult kernel_resume(struct kernel_run **paused)
{
    struct kernel_run *running = *paused;

    driver_owner.wait_begins();
    if (running->launch.place.context->fault)
        return run_children(paused, end_grid(running));
    sim_resume(&running->simulation->result);
    return run_children(paused, pause_or_end_grid(running));
}

void kernel_report_progress(struct kernel_run *paused)
{
    const struct sim_result *result = &paused->simulation->result;

    progress(paused, result->blocks_run, result->blocks);
}

enum kernel_wait kernel_wait(const struct kernel_run *paused)
{
    const struct sim_result *result = &paused->simulation->result;

    if (result->advanced)
        return KERNEL_ADVANCED;
    return result->only_spun ? KERNEL_SPINS : KERNEL_POLLS;
}
