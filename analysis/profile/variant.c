#include "analysis/profile/variant.h"

/* Each promised metric, and what it lacks when nothing says why it is missing. */
static const enum cause promised[METRIC_COUNT] = {
    [METRIC_DURATION_NS] = CAUSE_NOT_LAUNCHED,
    [METRIC_REGISTERS] = CAUSE_NO_COMPILED_FIGURES,
    [METRIC_STACK_BYTES] = CAUSE_NO_COMPILED_FIGURES,
    [METRIC_SHARED_BYTES] = CAUSE_NO_COMPILED_FIGURES,
    [METRIC_SPILL_STORE_BYTES] = CAUSE_NO_COMPILED_FIGURES,
    [METRIC_SPILL_LOAD_BYTES] = CAUSE_NO_COMPILED_FIGURES,
    [METRIC_OCCUPANCY] = CAUSE_NOT_LAUNCHED,
    [METRIC_LOCAL_LOAD_REQUESTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_LOCAL_STORE_REQUESTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_LOCAL_LOAD_SECTORS] = CAUSE_NOT_LAUNCHED,
    [METRIC_LOCAL_STORE_SECTORS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_LOAD_WAVEFRONTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_STORE_WAVEFRONTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_LOAD_CONFLICTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_STORE_CONFLICTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_ATOMIC_WAVEFRONTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_ATOMIC_CONFLICTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_COPY_WAVEFRONTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_COPY_CONFLICTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_WAVEFRONTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_SHARED_CONFLICTS] = CAUSE_NOT_LAUNCHED,
    [METRIC_GLOBAL_LOAD_SECTORS] = CAUSE_NOT_LAUNCHED,
    [METRIC_GLOBAL_STORE_SECTORS] = CAUSE_NOT_LAUNCHED,
    [METRIC_DRAM_READ_BYTES] = CAUSE_NOT_LAUNCHED,
    [METRIC_DRAM_WRITE_BYTES] = CAUSE_NOT_LAUNCHED,
    [METRIC_DRAM_BYTES_PER_SECOND] = CAUSE_NOT_LAUNCHED,
    [METRIC_DRAM_PERCENT_OF_PEAK] = CAUSE_NOT_LAUNCHED,
};

bool launches_lack_shared_memory(const struct launches *launches, const struct figures *figures)
{
    struct figure bytes = figures->of[METRIC_SHARED_BYTES];

    return figure_known(bytes) && bytes.bound == BOUND_EXACT && bytes.value == 0 &&
           launches->dynamic_shared_bytes == 0;
}

bool metric_is_promised(enum metric metric)
{
    return promised[metric] != CAUSE_NONE;
}

struct figure variant_figure(const struct variant *variant, enum metric metric)
{
    struct figure figure = variant->figures->of[metric];

    if (figure_known(figure))
        return figure;
    if (!metric_is_promised(metric))
        return (struct figure){0};
    return figure.cause ? figure : figure_missing(promised[metric]);
}

bool variant_timed_under_counters(const struct variant *variant)
{
    return variant->launches && variant->launches->traced.launches == 0 &&
           figure_known(variant->figures->of[METRIC_DURATION_NS]);
}

const char *variant_device_name(const struct variant *variant)
{
    return variant->launches ? variant->launches->device->name : NULL;
}

double variant_total_ns(const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    return launches ? launches->traced.total_ns + launches->under_counters.total_ns : 0;
}

double variant_value(const struct variant *variant, enum metric metric)
{
    return figure_known(variant->figures->of[metric]) ? variant->figures->of[metric].value : 0;
}

double variant_sum(const struct variant *variant, enum metric first, enum metric second)
{
    return variant_value(variant, first) + variant_value(variant, second);
}

double variant_spill_bytes(const struct variant *variant)
{
    return variant_sum(variant, METRIC_SPILL_STORE_BYTES, METRIC_SPILL_LOAD_BYTES) +
           variant_sum(variant, METRIC_CALLEE_SPILL_STORE_BYTES, METRIC_CALLEE_SPILL_LOAD_BYTES) +
           variant_value(variant, METRIC_SHARED_SPILL_BYTES);
}

bool variant_shows_metric(const struct variant *variant, enum metric metric)
{
    return metric_is_promised(metric) || variant_value(variant, metric) != 0;
}

double variant_work(const struct variant *variant)
{
    if (!variant->launches)
        return 0;

    double sectors = variant_sum(variant, METRIC_GLOBAL_LOAD_SECTORS, METRIC_GLOBAL_STORE_SECTORS) +
                     variant_sum(variant, METRIC_LOCAL_LOAD_SECTORS, METRIC_LOCAL_STORE_SECTORS);
    double wavefronts = variant_value(variant, METRIC_SHARED_WAVEFRONTS);

    return (double)variant->launches->count * l1_passes(wavefronts, sectors);
}

const struct rank_times *ranks_slowest(const struct rank_times *ranks, size_t count)
{
    const struct rank_times *slowest = NULL;

    for (size_t i = 0; i < count; i++)
        if (ranks[i].total_ns > (slowest ? slowest->total_ns : 0))
            slowest = &ranks[i];
    return slowest;
}

double ranks_excess(const struct rank_times *ranks, size_t count)
{
    const struct rank_times *slowest = ranks_slowest(ranks, count);
    double total_ns = 0;

    for (size_t i = 0; i < count; i++)
        total_ns += ranks[i].total_ns;
    return slowest ? slowest->total_ns * (double)count / total_ns - 1 : 0;
}
