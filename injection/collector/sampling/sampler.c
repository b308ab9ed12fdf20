#include "injection/collector/sampling/sampler.h"

#include "injection/collector/counters/reader.h"
#include "injection/collector/cupti/api.h"
#include "injection/collector/cupti/timeline.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/policy.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/teardown.h"
#include "injection/gpu/worker.h"
#include "injection/shadow/shadow.h"

/* A device that stays busy this many times in a row probably runs a persistent kernel. */
#define BUSY_LIMIT 3

static _Atomic unsigned busy_streaks[DEVICE_LIMIT];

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

static enum cause take_aside(struct sampled_launch *sample, const struct launch_call *call)
{
    const struct device *device = sample->target->device;
    enum cause obstacle = find_stream(sample, call);

    if (obstacle)
        return obstacle;
    enum cause refusal = reader_check(device);

    if (refusal && shadow_stopped()) {
        sample->shadow = shadow_simulate(call, device); /* only to say why not */
        return refusal;
    }
    obstacle = isolate(device, call->context);
    if (obstacle)
        return obstacle;

    sample->began_ns = clock_monotonic_ns();
    if (recorder_settings()->counters == COUNTERS_BOTH)
        sample->shadow = shadow_simulate(call, device);
    if (!refusal)
        refusal = start_counters(call, device);
    if (refusal && !sample->shadow)
        sample->shadow = shadow_simulate(call, device);
    if (refusal)
        release(sample, 0);
    sample->counted = !refusal;
    sample->start_ns = timeline_now_ns();
    return refusal;
}

enum cause sampler_begin(struct sampled_launch *sample, const struct launch_call *call)
{
    if (!teardown_postpone())
        return CAUSE_NO_SAMPLE;
    enum cause cause = take_aside(sample, call);

    if (!sample->counted)
        teardown_allow();
    return cause;
}

static void record_counted(const struct sampled_launch *sample, const struct figures *figures,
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
    if (cause)
        shapes_explain(launch.shape_id, cause);
    else
        shapes_add_counters(launch.shape_id, sample->ordinal, figures);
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
    teardown_allow();
}

static void record_simulated(const struct sampled_launch *sample)
{
    const struct kernel *kernel = target_kernel(sample->target);
    uint32_t shape_id = target_shape_id(sample->target);

    if (kernel && shape_id)
        shadow_record(sample->shadow, kernel->id, shape_id, sample->ordinal);
}

void sampler_end(struct sampled_launch *sample, bool launched)
{
    if (sample->counted)
        end_counters(sample, launched);
    if (sample->shadow && launched)
        record_simulated(sample);
    shadow_free(sample->shadow);
}
