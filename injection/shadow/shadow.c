/*
 * A launch takes two jobs on the worker: one finds its code, and one simulates it. In between, the
 * launching thread copies the arguments, so that an abandoned job holds nothing of the program's.
 */
#include "injection/shadow/shadow.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "injection/bridge/figures.h"
#include "injection/bridge/occupancy.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/driver.h"
#include "injection/gpu/worker.h"
#include "injection/shadow/arguments.h"
#include "injection/shadow/budget.h"
#include "injection/shadow/code.h"
#include "injection/shadow/device_memory.h"
#include "injection/shadow/dram_activity.h"

struct shadow {
    struct arena arena;
    const char *name;
    const struct device *device;
    uint32_t context_id;
    struct loaded_image *loaded;
    struct sim_kernel_info kernel;
    struct sim_launch launch;

    enum cause failure;
    enum cause caveat; /* of figures that were had all the same */
    struct error detail;
    struct sample_record sample;
};

static struct {
    _Atomic enum cause stopped_by;
    atomic_ullong spent_instructions;
    pthread_mutex_t lock;
    struct map noted; /* the kernels and causes that have their note */
} shadows = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const enum cause outcome_causes[] = {
    [SIM_FINISHED] = CAUSE_NONE,
    [SIM_ILLEGAL_ADDRESS] = CAUSE_SHADOW_FAULT,
    [SIM_MISALIGNED_ADDRESS] = CAUSE_SHADOW_FAULT,
    [SIM_ASSERTION] = CAUSE_SHADOW_FAULT,
    [SIM_TRAP] = CAUSE_SHADOW_FAULT,
    [SIM_DEADLOCK] = CAUSE_SHADOW_WAITS,
    [SIM_STACK_OVERFLOW] = CAUSE_SHADOW_FAULT,
    [SIM_INVALID_LAUNCH] = CAUSE_SHADOW_UNSUPPORTED,
    [SIM_UNSUPPORTED] = CAUSE_SHADOW_UNSUPPORTED,
    [SIM_WAITS_FOR_UNSAMPLED] = CAUSE_SHADOW_WAITS,
    [SIM_OVER_BUDGET] = CAUSE_SHADOW_TOO_LONG,
    [SIM_OVER_DEADLINE] = CAUSE_SHADOW_TIMED_OUT,
    [SIM_OVER_MEMORY] = CAUSE_SHADOW_TOO_LARGE,
    [SIM_UNREADABLE] = CAUSE_SHADOW_UNREADABLE,
    [SIM_CANCELLED] = CAUSE_SHADOW_TIMED_OUT,
};

enum cause shadow_stopped(void)
{
    if (shadows.stopped_by)
        return shadows.stopped_by;
    return recorder_settings()->counters == COUNTERS_AUTO &&
                   shadows.spent_instructions >= SHADOW_RUN_BUDGET
               ? CAUSE_SHADOW_RUN_BUDGET
               : CAUSE_NONE;
}

void shadow_free(struct shadow *shadow)
{
    if (!shadow)
        return;
    images_release(shadow->loaded);
    arena_free(&shadow->arena);
    free(shadow);
}

static bool find_code(struct shadow *shadow, struct code *code)
{
    struct code_request request = {shadow->loaded, shadow->name, shadow->context_id,
                                   shadow->device->arch};

    shadow->failure = code_find(&request, code, &shadow->detail);
    shadows.spent_instructions += code->parsed_bytes / SHADOW_PTX_BYTES_PER_INSTRUCTION;
    return !shadow->failure;
}

static void learn_parameters(void *argument)
{
    struct shadow *shadow = argument;
    struct code code;

    if (!find_code(shadow, &code))
        return;
    shadow->kernel = *sim_kernel_info(code.kernel->code);
    shadow->kernel.parameters =
        arena_copy(&shadow->arena, shadow->kernel.parameters,
                   shadow->kernel.parameter_count * sizeof *shadow->kernel.parameters);
}

static uint32_t device_attribute(const struct shadow *shadow, CUdevice_attribute attribute)
{
    int value = 0;

    driver.cuDeviceGetAttribute(&value, attribute, shadow->device->ordinal);
    return MAX(value, 0);
}

static void doubt_figures(struct shadow *shadow, enum cause caveat)
{
    shadow->caveat = caveat;
    for (struct figure *figure = shadow->sample.figures.of;
         figure < shadow->sample.figures.of + METRIC_COUNT; figure++) {
        if (figure_known(*figure) && !figure->cause) {
            figure->bound = figure->bound == BOUND_EXACT ? BOUND_ESTIMATE : figure->bound;
            figure->cause = shadow->caveat;
        }
    }
}

/* The module may be dropped before the sample is recorded. */
static bool take_sites(struct shadow *shadow, const struct sim_result *result)
{
    struct site_record *sites = simulation_sites(result, &shadow->arena);

    for (size_t i = 0; sites && i < result->site_count; i++) {
        sites[i].file = arena_strdup(&shadow->arena, sites[i].file);
        sites[i].instruction = arena_strdup(&shadow->arena, sites[i].instruction);
    }
    shadow->sample.sites = sites;
    shadow->sample.site_count = result->site_count;
    return !shadow->arena.failed;
}

static void take_result(struct shadow *shadow, const struct code *code,
                        const struct sim_result *result, const char *assumed_variable)
{
    shadow->failure = outcome_causes[result->outcome];
    if (shadow->failure) {
        shadow->detail = result->message;
        return;
    }
    simulation_sample(result, code->kernel->executed, CAUSE_NONE, &shadow->sample);
    if (!take_sites(shadow, result)) {
        shadow->failure = CAUSE_SHADOW_TOO_LARGE;
    } else if (code->other_target) {
        doubt_figures(shadow, CAUSE_SHADOW_OTHER_TARGET);
        error_format(&shadow->detail, "The PTX is for sm_%u, and the code that ran for %s.",
                     sim_module_target(simulated_kernel_form(code->kernel)),
                     arch_name(code->running).text);
    } else if (assumed_variable) {
        doubt_figures(shadow, CAUSE_SHADOW_ASSUMED_VARIABLE);
        error_format(&shadow->detail, "The variable is %s.", assumed_variable);
    } else if (result->is_ptx) {
        shadow->caveat = CAUSE_RAN_PTX;
        if (code->obstacle)
            error_format(&shadow->detail, "The reason: %s.", code->obstacle);
    }
}

static void run_sample(struct shadow *shadow, const struct code *code)
{
    struct sim_launch *launch = &shadow->launch;
    struct device_memory source = {.is_integrated =
                                       device_attribute(shadow, CU_DEVICE_ATTRIBUTE_INTEGRATED)};
    struct sim_result result;

    launch->memory =
        device_memory_open(&source, shadow->loaded, code->kernel, SHADOW_MEMORY_LIMIT_BYTES);
    if (launch->memory) {
        sim_run(code->kernel->code, launch, &result);
        shadows.spent_instructions += SHADOW_COST_OF_A_LAUNCH + result.warp_instructions +
                                      result.dram.model_steps * SHADOW_COST_OF_A_MODEL_STEP +
                                      source.read_bytes / SHADOW_COPIED_BYTES_PER_INSTRUCTION;
        take_result(shadow, code, &result, source.assumed_variable);
        sim_result_free(&result);
    } else {
        shadow->failure = CAUSE_SHADOW_TOO_LARGE;
    }
    device_memory_close(&source, launch->memory);
}

static void simulate(void *argument)
{
    struct shadow *shadow = argument;
    struct sim_launch *launch = &shadow->launch;
    struct code code;

    if (!find_code(shadow, &code))
        return;
    launch->l2_bytes = device_attribute(shadow, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    launch->multiprocessors = device_attribute(shadow, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    launch->blocks_per_multiprocessor =
        simulated_kernel_occupancy(code.kernel, shadow->device->arch,
                                   launch->block[0] * launch->block[1] * launch->block[2],
                                   launch->dynamic_shared_bytes)
            .blocks_per_sm;
    run_sample(shadow, &code);
    if (shadow->failure != CAUSE_SHADOW_TOO_LONG)
        return;
    /* Kernels with long blocks are the ones that matter most, so one block gets a second chance. */
    shadow->detail = (struct error){0};
    launch->sample_blocks = 1;
    launch->instruction_budget *= SHADOW_LONG_BLOCK_FACTOR;
    run_sample(shadow, &code);
}

static struct sim_launch plan_launch(const struct launch_call *call)
{
    struct launch_attributes attributes = arguments_read_attributes(call);
    uint64_t blocks = recorder_settings()->sample_blocks;

    blocks = blocks ? MIN(blocks, UINT32_MAX) : SHADOW_BLOCKS;
    return (struct sim_launch){
        .grid = {call->shape.grid[0], call->shape.grid[1], call->shape.grid[2]},
        .block = {call->shape.block[0], call->shape.block[1], call->shape.block[2]},
        .dynamic_shared_bytes = call->shape.dynamic_shared_bytes,
        .cooperative = attributes.cooperative,
        .cluster = {attributes.cluster[0], attributes.cluster[1], attributes.cluster[2]},
        .threads = 1,
        .sample_blocks = blocks,
        .addresses_only = true,
        .tests_layouts = true,
        .instruction_budget = SHADOW_LAUNCH_BUDGET * MAX(blocks, SHADOW_BLOCKS) / SHADOW_BLOCKS,
        .deadline_ns = deadline_for_wait(),
    };
}

static struct shadow *failed_with(enum cause cause)
{
    struct shadow *shadow = calloc(1, sizeof *shadow);

    if (shadow)
        shadow->failure = cause;
    return shadow;
}

static void discard(void *shadow)
{
    shadow_free(shadow);
}

/* False if the job missed its deadline, and then the shadow is gone. */
static bool run_on_worker(struct shadow *shadow, CUcontext context, void (*run)(void *))
{
    struct worker_job job = {context, run, discard, shadow};
    enum worker_outcome outcome = worker_run(&job, shadow->launch.deadline_ns);

    if (outcome == WORKER_FINISHED && shadow->failure != CAUSE_SHADOW_TIMED_OUT)
        return true;
    if (outcome != WORKER_ABANDONED)
        shadow_free(shadow);
    shadows.stopped_by = CAUSE_SHADOW_TIMED_OUT;
    return false;
}

static void copy_arguments(struct shadow *shadow, const struct launch_call *call)
{
    uint8_t *packed = arena_alloc(&shadow->arena, shadow->kernel.parameter_bytes + 1, 1);

    shadow->launch.parameters = packed;
    if (shadow->arena.failed) {
        shadow->failure = CAUSE_SHADOW_TOO_LARGE;
    } else if (!arguments_pack(call, &shadow->kernel, packed)) {
        shadow->failure = CAUSE_SHADOW_FAULT;
        error_format(&shadow->detail, "The launch gives fewer arguments than the kernel takes.");
    }
}

struct shadow *shadow_simulate(const struct launch_call *call, const struct device *device)
{
    struct shadow *shadow = failed_with(shadow_stopped());

    dram_activity_watch(device);
    if (!shadow || shadow->failure)
        return shadow;
    shadow->name = arena_strdup(&shadow->arena, call->name);
    shadow->device = device;
    shadow->context_id = call->context_id;
    shadow->loaded = images_find(call->function);
    shadow->launch = plan_launch(call);
    if (!shadow->name || !shadow->loaded) {
        shadow->failure = shadow->name ? CAUSE_SHADOW_UNKNOWN_IMAGE : CAUSE_SHADOW_TOO_LARGE;
        return shadow;
    }
    if (!run_on_worker(shadow, call->context, learn_parameters))
        return failed_with(shadows.stopped_by);
    if (!shadow->failure)
        copy_arguments(shadow, call);
    if (!shadow->failure && !run_on_worker(shadow, call->context, simulate))
        return failed_with(shadows.stopped_by);
    return shadow;
}

static bool is_first_of(uint32_t kernel_id, enum cause cause)
{
    uint32_t key[] = {kernel_id, cause};

    pthread_mutex_lock(&shadows.lock);

    struct map_entry *entry = map_insert(&shadows.noted, key, sizeof key);
    bool first = entry && entry->number++ == 0;

    pthread_mutex_unlock(&shadows.lock);
    return first;
}

void shadow_record(const struct shadow *shadow, uint32_t kernel_id, uint32_t shape_id,
                   uint64_t ordinal)
{
    struct sample_record sample = shadow->failure ? (struct sample_record){0} : shadow->sample;
    enum cause cause = shadow->failure ? shadow->failure : shadow->caveat;
    const char *detail = *shadow->detail.message ? shadow->detail.message : NULL;

    sample.shape_id = shape_id;
    sample.source = SOURCE_SIMULATED;
    sample.ordinal = ordinal;
    if (shadow->failure)
        figures_miss_traffic(&sample.figures, shadow->failure);
    recorder_add_sample(&sample);
    if (cause && is_first_of(kernel_id, cause))
        recorder_add_note(&(struct note_record){cause, kernel_id, detail});
}
