#include "injection/collector/sampling/sampler.h"

#include "injection/collector/counters/reader.h"
#include "injection/collector/cupti/api.h"
#include "injection/collector/cupti/timeline.h"
#include "injection/collector/sampling/background.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/simulated.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/teardown.h"
#include "injection/gpu/worker.h"
#include "injection/shadow/dram_activity.h"

/* A device that stays busy this many times in a row probably runs a persistent kernel. */
#define BUSY_LIMIT 3

static _Atomic unsigned busy_streaks[DEVICE_LIMIT];

static _Atomic int64_t spent_on_outlines_ns;

/* Outlines have a budget of their own, so that held launches cannot use it up. */
static const struct outline *find_outline(const struct target *target,
                                          const struct launch_call *call)
{
    static const struct outline over_budget = {CAUSE_SAMPLING_BUDGET}, too_late = {CAUSE_NO_SAMPLE};
    const struct target *sibling = target->namesake;
    int64_t began_ns = clock_monotonic_ns();

    if (sibling && sibling->outline && sibling->function == target->function &&
        sibling->origin == target->origin && sibling->device == target->device)
        return sibling->outline;
    if (spent_on_outlines_ns >= policy_budget_ns())
        return &over_budget;
    if (!teardown_postpone())
        return &too_late;

    const struct outline *outline = outline_find(call, target->device);

    teardown_allow();
    spent_on_outlines_ns += clock_monotonic_ns() - began_ns;
    return outline;
}

void sampler_outline(struct target *target, const struct launch_call *call)
{
    const struct outline *none = NULL;

    /* Keys from two outlines would not compare. */
    atomic_compare_exchange_strong(&target->outline, &none, find_outline(target, call));
}

/* Closes the gate and lets earlier work finish. That wait is the program's own, unless it fails. */
static enum cause isolate(const struct device *device, CUcontext context)
{
    _Atomic unsigned *busy_streak = &busy_streaks[device->ordinal];
    int64_t began_ns = clock_monotonic_ns();

    if (*busy_streak >= BUSY_LIMIT)
        return CAUSE_DEVICE_NOT_IDLE;
    enum cause cause = gate_close(device, deadline_for_wait());

    if (!cause && !worker_drain(context, deadline_for_wait())) {
        gate_open();
        cause = CAUSE_DEVICE_NOT_IDLE;
        ++*busy_streak;
    }
    if (cause)
        policy_charge(clock_monotonic_ns() - began_ns);
    else
        *busy_streak = 0;
    return cause;
}

/* A CUkernel runs in its stream's context, which need not be the one that would be profiled. */
static enum cause find_stream(struct sampled_launch *sample, const struct launch_call *call)
{
    bool is_default =
        !call->stream || call->stream == CU_STREAM_LEGACY || call->stream == CU_STREAM_PER_THREAD;
    CUptiResult result = cupti.cuptiGetStreamIdEx(call->context, call->stream,
                                                  call->per_thread_stream, &sample->stream_id);

    return result == CUPTI_ERROR_INVALID_STREAM && !is_default ? CAUSE_FOREIGN_STREAM : CAUSE_NONE;
}

static void release(const struct sampled_launch *sample, int64_t kernel_ns)
{
    policy_charge(clock_monotonic_ns() - sample->began_ns - kernel_ns);
    gate_open();
}

static enum cause start_counters(const struct launch_call *call, const struct device *device)
{
    recorder_sampling_begin(call->name);
    enum cause cause = reader_begin(device, call->context);

    if (cause)
        recorder_sampling_end();
    return cause;
}

static enum cause why_not_count(const struct sampled_launch *sample)
{
    const struct target *target = sample->target;

    if (sample->choice.why_not_hold)
        return sample->choice.why_not_hold;
    return reader_check(target->device)
               ?: policy_has_budget() && target->outline->polls ? CAUSE_MAY_WAIT
                                                                : CAUSE_NONE;
}

static void simulate_held(struct sampled_launch *sample, const struct launch_call *call)
{
    const struct target *target = sample->target;
    struct snapshot *snapshot = NULL;

    if (target->outline->reads_device && !sample->shadow && !shadow_stopped())
        snapshot = snapshot_take(call, target->device, target->outline);
    if (snapshot)
        sample->shadow = shadow_simulate_held(snapshot, call->context);
}

/* `refusal` is why counters cannot be had, if that is known already. */
static enum cause take_aside(struct sampled_launch *sample, const struct launch_call *call,
                             enum cause refusal)
{
    const struct device *device = sample->target->device;
    enum cause obstacle = find_stream(sample, call) ?: isolate(device, call->context);

    if (obstacle)
        return obstacle;
    sample->began_ns = clock_monotonic_ns();
    if (recorder_settings()->counters == COUNTERS_BOTH)
        simulate_held(sample, call);
    if (!refusal)
        refusal = start_counters(call, device);
    if (refusal) {
        simulate_held(sample, call);
        release(sample, 0);
    }
    sample->counted = !refusal;
    sample->start_ns = timeline_now_ns();
    return refusal;
}

/* What a simulation that needs device memory is to say for lack of it. */
static enum cause why_no_data(const struct sampled_launch *sample)
{
    if (sample->choice.why_not_hold == CAUSE_SAMPLING_BUDGET)
        return CAUSE_SAMPLING_BUDGET;
    return shadow_stopped() ?: CAUSE_SHADOW_NEEDS_DATA;
}

enum cause sampler_begin(struct sampled_launch *sample, const struct launch_call *call)
{
    const struct target *target = sample->target;

    if (!teardown_postpone())
        return CAUSE_NO_SAMPLE;

    enum cause cause = why_not_count(sample);
    bool wants_data = target->outline->reads_device && !shadow_stopped();

    if (!sample->choice.why_not_hold && (!cause || wants_data))
        cause = take_aside(sample, call, cause);
    if (!sample->shadow && sample->choice.needs_simulation) {
        sample->snapshot = snapshot_take(call, target->device, target->outline);
        sample->cause_without_data = sample->counted ? CAUSE_NONE : why_no_data(sample);
    }
    if (!sample->counted) {
        dram_activity_watch(target->device);
        teardown_allow();
    }
    return cause;
}

static void record_counted(const struct sampled_launch *sample, struct figures *figures,
                           enum cause cause)
{
    struct figure duration = figures->of[METRIC_DURATION_NS];
    struct launch_record launch = {
        .shape_id = target_shape_id(sample->target),
        .range_id = sample->range_id,
        .stream = sample->stream_id,
        .timing = figure_known(duration) ? TIMING_UNDER_COUNTERS : TIMING_NONE,
        .start_ns = sample->start_ns,
        .duration_ns = (int64_t)duration.value,
    };

    if (launch.shape_id)
        recorder_add_launches(&launch, 1);
    if (cause) {
        shapes_explain(launch.shape_id, cause);
        return;
    }
    if (sample->choice.class->run_length)
        figures_doubt_other_launches(figures);

    uint32_t id = shapes_add_counters(launch.shape_id, sample->ordinal, figures);

    gate_lock();
    class_add_sample(sample->choice.class, SOURCE_MEASURED, id, sample->ordinal);
    gate_unlock();
}

/* No counter of atomics or copies fits in the pass, but most kernels' code rules them out. */
static void complete_shared(const struct kernel *kernel, struct figures *figures)
{
    struct figure *of = figures->of, none = figure_exact(0, SOURCE_COMPILED);

    if (kernel && !kernel->cause && !kernel->shared_use.atomics)
        of[METRIC_SHARED_ATOMIC_WAVEFRONTS] = of[METRIC_SHARED_ATOMIC_CONFLICTS] = none;
    if (kernel && !kernel->cause && !kernel->shared_use.async_copies)
        of[METRIC_SHARED_COPY_WAVEFRONTS] = of[METRIC_SHARED_COPY_CONFLICTS] = none;
    figures_total_shared(figures);
}

/* Counters say that there are conflicts, and only a simulation says where. */
static void drop_needless_snapshot(struct sampled_launch *sample, const struct figures *figures)
{
    if (recorder_settings()->counters == COUNTERS_BOTH)
        return;
    /* A mean over several classes needs the clean ones too. */
    if (figures->of[METRIC_SHARED_CONFLICTS].value == 0 && !sample->choice.has_other_classes) {
        snapshot_free(sample->snapshot);
        sample->snapshot = NULL;
    }
}

static void end_counters(struct sampled_launch *sample, bool launched)
{
    struct figures figures = {0};
    enum cause cause = reader_end(sample->target->device, launched ? &figures : NULL);

    recorder_sampling_end();
    sample->end_ns = timeline_now_ns();
    release(sample, (int64_t)figures.of[METRIC_DURATION_NS].value);
    if (launched) {
        complete_shared(target_kernel(sample->target), &figures);
        record_counted(sample, &figures, cause);
    }
    if (!cause)
        drop_needless_snapshot(sample, &figures);
    teardown_allow();
}

static void note_simulation(struct launch_class *class)
{
    gate_lock();
    class->has_simulation = true;
    gate_unlock();
}

static void simulate_later(struct background_job job)
{
    if (job.snapshot && background_add(job))
        note_simulation(job.class);
}

void sampler_end(struct sampled_launch *sample, bool launched)
{
    struct launch_class *class = sample->choice.class;

    if (sample->counted)
        end_counters(sample, launched);
    if (launched && sample->shadow) {
        if (!sample->shadow->failure)
            sample->target->was_held = true;
        simulated_record(sample->target, class, sample->ordinal, sample->shadow);
        note_simulation(class);
        if (!sample->shadow->failure && !sample->counted && shadow_has_spare_budget()) {
            gate_lock();
            class_compare(class, &sample->shadow->sample.figures);
            gate_unlock();
        }
    }
    if (launched)
        simulate_later((struct background_job){sample->target, class, sample->ordinal,
                                               sample->snapshot,
                                               .cause_without_data = sample->cause_without_data});
    else
        snapshot_free(sample->snapshot);
    shadow_free(sample->shadow);
}

struct graph_node sampler_note_node(struct target *launched, const struct launch_call *call)
{
    struct target *target = targets_for_nodes(launched);

    if (target->exclusion)
        return (struct graph_node){target};
    if (!target->outline)
        sampler_outline(target, call);

    const struct outline *outline = target->outline;
    uint64_t key = arguments_hash(call, &outline->kernel, &outline->key);

    gate_lock();
    struct choice choice = policy_choose_node(target, key);
    uint64_t ordinal = target->launches;
    bool was_counted = choice.class && choice.class->measured.count > 0;
    gate_unlock();

    if (choice.class && choice.needs_simulation)
        simulate_later((struct background_job){
            target, choice.class, ordinal, snapshot_take(call, target->device, outline),
            .is_node = true,
            .cause_without_data = was_counted ? CAUSE_NONE : CAUSE_SHADOW_NEEDS_DATA});
    return (struct graph_node){target, choice.class};
}
