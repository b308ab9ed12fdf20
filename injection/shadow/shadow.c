#include "injection/shadow/shadow.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "injection/bridge/figures.h"
#include "injection/bridge/occupancy.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/worker.h"
#include "injection/shadow/absent_memory.h"
#include "injection/shadow/budget.h"
#include "injection/shadow/device_memory.h"

/* An abandoned job holds nothing of the program's. */
struct held_job {
    struct snapshot *snapshot;
    struct shadow *shadow;
    int64_t deadline_ns;
};

static struct {
    _Atomic enum cause stopped_by;
    atomic_ullong held_instructions;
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
                   shadows.held_instructions >= SHADOW_HELD_BUDGET
               ? CAUSE_SHADOW_RUN_BUDGET
               : CAUSE_NONE;
}

bool shadow_has_spare_budget(void)
{
    return shadows.held_instructions < SHADOW_SPARE_BUDGET;
}

void shadow_free(struct shadow *shadow)
{
    if (!shadow)
        return;
    arena_free(&shadow->arena);
    free(shadow);
}

struct shadow *shadow_failed(enum cause cause)
{
    struct shadow *shadow = calloc(1, sizeof *shadow);

    if (shadow)
        shadow->failure = cause;
    return shadow;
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
    simulation_describe(result, code->kernel->executed, CAUSE_NONE, &shadow->sample);
    if (result->read_stale_data)
        doubt_figures(shadow, CAUSE_SHADOW_OVERLAP);
    if (shadow->lacks_data)
        simulation_leave_out_data(result, &shadow->sample.figures);
    else
        simulation_doubt_other_launches(result, &shadow->sample.figures);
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

static struct sim_launch plan_launch(const struct snapshot *snapshot, const struct code *code)
{
    const struct launch_shape *shape = &snapshot->shape;
    const struct device *device = snapshot->device;
    const uint32_t *cluster = snapshot->attributes.cluster;
    uint64_t asked = MIN(recorder_settings()->sample_blocks, UINT32_MAX);
    uint32_t threads = shape->block[0] * shape->block[1] * shape->block[2];

    return (struct sim_launch){
        .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
        .block = {shape->block[0], shape->block[1], shape->block[2]},
        .dynamic_shared_bytes = shape->dynamic_shared_bytes,
        .parameters = snapshot->parameters,
        .cooperative = snapshot->attributes.cooperative,
        .cluster = {cluster[0], cluster[1], cluster[2]},
        .l2_bytes = device->l2_bytes,
        .multiprocessors = device->sm_count,
        .blocks_per_multiprocessor = simulated_kernel_occupancy(code->kernel, device->arch, threads,
                                                                shape->dynamic_shared_bytes)
                                         .blocks_per_sm,
        .threads = 1,
        .sample_blocks = asked ?: SHADOW_BLOCKS,
        .uneven_blocks = asked ? 0 : SHADOW_UNEVEN_BLOCKS,
        .addresses_only = true,
        .tries_layouts = true,
        .instruction_budget = SHADOW_LAUNCH_BUDGET * MAX(asked, SHADOW_BLOCKS) / SHADOW_BLOCKS,
    };
}

static void run(struct shadow *shadow, const struct code *code, const struct sim_launch *launch,
                struct sim_result *result)
{
    *result = (struct sim_result){SIM_OVER_MEMORY};
    if (launch->memory)
        sim_run(code->kernel->code, launch, result);
    shadow->cost += SHADOW_COST_OF_A_LAUNCH + result->warp_instructions +
                    result->dram.model_steps * SHADOW_COST_OF_A_MODEL_STEP;
}

/* Returns the name of a variable whose first value was assumed, or NULL. */
static const char *run_on_device_memory(const struct held_job *job, const struct code *code,
                                        struct sim_launch *launch, struct sim_result *result)
{
    struct device_memory source = {.is_integrated = job->snapshot->device->is_integrated};

    launch->memory = device_memory_open(&source, job->snapshot->code.loaded, code->kernel,
                                        SHADOW_MEMORY_LIMIT_BYTES);
    run(job->shadow, code, launch, result);
    job->shadow->cost += source.read_bytes / SHADOW_COPIED_BYTES_PER_INSTRUCTION;
    device_memory_close(&source, launch->memory);
    return source.assumed_variable;
}

/*
 * The slice takes different arguments not to overlap. Where they did, every instruction must run.
 */
static void run_again_in_full(const struct held_job *job, const struct code *code,
                              struct sim_launch *launch, struct sim_result *result)
{
    struct sim_result full;

    launch->addresses_only = false;
    run_on_device_memory(job, code, launch, &full);
    if (full.outcome == SIM_FINISHED && !full.was_cut_short) {
        sim_result_free(result);
        *result = full;
    } else {
        sim_result_free(&full);
    }
}

static void simulate_held(void *argument)
{
    const struct held_job *job = argument;
    struct shadow *shadow = job->shadow;
    bool polls = job->snapshot->outline->polls;
    struct sim_result result;
    struct code code;

    shadow->failure = code_find(&code_of_worker, &job->snapshot->code, &code, &shadow->detail);
    if (shadow->failure)
        return;

    struct sim_launch launch = plan_launch(job->snapshot, &code);

    launch.deadline_ns = job->deadline_ns;
    launch.overdraft = polls ? 0 : SHADOW_HELD_OVERDRAFT;

    const char *assumed_variable = run_on_device_memory(job, &code, &launch, &result);

    result.read_stale_data &= !result.has_work_queue && snapshot_has_overlap(job->snapshot);
    if (result.read_stale_data)
        run_again_in_full(job, &code, &launch, &result);
    /* What a block does while it waits says nothing of its work. */
    if (polls && result.was_cut_short)
        result.outcome = SIM_WAITS_FOR_UNSAMPLED;
    take_result(shadow, &code, &result, assumed_variable);
    sim_result_free(&result);
    shadows.held_instructions += shadow->cost;
}

static void discard(void *argument)
{
    struct held_job *job = argument;

    snapshot_free(job->snapshot);
    shadow_free(job->shadow);
    free(job);
}

static struct shadow *start_shadow(const struct snapshot *snapshot)
{
    struct shadow *shadow = shadow_failed(snapshot->failure);

    if (shadow && snapshot->detail)
        error_format(&shadow->detail, "%s", snapshot->detail);
    return shadow;
}

struct shadow *shadow_simulate_held(struct snapshot *snapshot, CUcontext context)
{
    struct held_job *job = malloc(sizeof *job);
    enum worker_outcome outcome = WORKER_FINISHED;

    if (!job) {
        snapshot_free(snapshot);
        return NULL;
    }
    *job = (struct held_job){snapshot, start_shadow(snapshot), deadline_for_wait()};
    if (job->shadow && !job->shadow->failure)
        outcome = worker_run(&(struct worker_job){context, simulate_held, discard, job},
                             job->deadline_ns);

    struct shadow *shadow = NULL;

    if (outcome == WORKER_FINISHED) {
        shadow = job->shadow;
        job->shadow = NULL;
    } else {
        shadow = shadow_failed(CAUSE_SHADOW_TIMED_OUT);
    }
    if (shadow && shadow->failure == CAUSE_SHADOW_TIMED_OUT)
        shadows.stopped_by = CAUSE_SHADOW_TIMED_OUT;
    if (outcome != WORKER_ABANDONED)
        discard(job);
    return shadow; /* NOLINT(clang-analyzer-unix.Malloc): the worker frees an abandoned job */
}

static void run_without_memory(struct shadow *shadow, const struct snapshot *snapshot,
                               const struct code *code, struct sim_launch *launch,
                               struct sim_result *result)
{
    launch->memory =
        absent_memory_open(snapshot, simulated_kernel_form(code->kernel), launch->ignores_data);
    run(shadow, code, launch, result);
    sim_memory_free(launch->memory);
}

struct shadow *shadow_simulate_later(const struct snapshot *snapshot, struct code_cache *cache,
                                     bool wants_partial, int64_t deadline_ns)
{
    struct shadow *shadow = start_shadow(snapshot);
    struct sim_result result;
    struct code code;

    if (shadow && !shadow->failure)
        shadow->failure = code_find(cache, &snapshot->code, &code, &shadow->detail);
    if (!shadow || shadow->failure)
        return shadow;

    struct sim_launch launch = plan_launch(snapshot, &code);

    launch.deadline_ns = deadline_ns;
    launch.overdraft = SHADOW_BACKGROUND_OVERDRAFT;
    run_without_memory(shadow, snapshot, &code, &launch, &result);
    shadow->lacks_data = result.outcome == SIM_UNREADABLE;
    if (shadow->lacks_data && wants_partial && !snapshot->outline->polls) {
        sim_result_free(&result);
        launch.ignores_data = true;
        launch.overdraft = SHADOW_HELD_OVERDRAFT;
        run_without_memory(shadow, snapshot, &code, &launch, &result);
    }
    /* What goes wrong on zeros says nothing of the kernel. */
    if (shadow->lacks_data && (result.outcome != SIM_FINISHED || result.was_cut_short))
        shadow->failure = CAUSE_SHADOW_NEEDS_DATA;
    else
        take_result(shadow, &code, &result, NULL);
    sim_result_free(&result);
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

uint32_t shadow_record(const struct shadow *shadow, uint32_t kernel_id, uint32_t shape_id,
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

    uint32_t id = recorder_add_sample(&sample);

    if (cause && is_first_of(kernel_id, cause))
        recorder_add_note(&(struct note_record){cause, kernel_id, detail});
    return shadow->failure ? 0 : id;
}
