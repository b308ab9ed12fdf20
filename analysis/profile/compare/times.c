/* Picks the launches that stand for each version of a kernel, and compares their times. */
#include <math.h>

#include "analysis/profile/compare/steps.h"

struct run_values {
    double ns[SHIFT_MOST_RUNS];
    size_t count;
};

static void gather(const struct version *version, enum time_kind kind, struct run_values *medians)
{
    const struct launches *launches = version->variant ? version->variant->launches : NULL;

    medians->count = 0;
    for (size_t i = 0; launches && i < launches->run_count; i++) {
        const struct run_times *run = &launches->runs[i];
        const struct spread *spreads[] = {
            [TIME_WARM] = &run->warm,
            [TIME_FIRST_LAUNCH] = &run->warm_up,
            [TIME_UNDER_COUNTERS] = &run->under_counters,
            [TIME_NONE] = NULL,
        };

        if (spreads[kind] && spreads[kind]->median_ns > 0 && medians->count < SHIFT_MOST_RUNS)
            medians->ns[medians->count++] = spreads[kind]->median_ns;
    }
}

/* A bit for each kind of time that the version has. */
static unsigned kinds_of(const struct version *version)
{
    struct run_values medians;
    unsigned kinds = 0;

    for (enum time_kind kind = TIME_WARM; kind < TIME_NONE; kind++) {
        gather(version, kind, &medians);
        kinds |= (medians.count > 0) << kind;
    }
    return kinds;
}

static enum time_kind best_of(unsigned kinds)
{
    return __builtin_ctz(kinds | 1U << TIME_NONE);
}

static void gather_totals(const struct version *version, struct run_values *totals)
{
    const struct launches *launches = version->variant ? version->variant->launches : NULL;

    totals->count = 0;
    for (size_t i = 0; launches && i < launches->run_count; i++) {
        const struct run_times *run = &launches->runs[i];
        double total_ns = run->warm.total_ns + run->warm_up.total_ns + run->under_counters.total_ns;

        if (total_ns > 0 && totals->count < SHIFT_MOST_RUNS)
            totals->ns[totals->count++] = total_ns;
    }
}

/* `baseline` is NULL where there is nothing to compare with. */
static bool measure(struct run_values *values, const struct run_values *baseline,
                    struct run_time *time)
{
    *time = (struct run_time){values->count, NAN, {NAN, NAN, NAN}};
    if (values->count == 0)
        return true;
    time->median_ns = median_of(values->ns, values->count);
    return !baseline || baseline->count == 0 ||
           shift_estimate(baseline->ns, baseline->count, values->ns, values->count, &time->shift);
}

bool lineage_measure_times(struct lineage *lineage, size_t revision_count)
{
    unsigned shared_kinds = ~0U;
    struct run_values first_medians, first_totals, last_medians, medians, totals;

    for (size_t i = 0; i < revision_count; i++) {
        unsigned kinds = kinds_of(&lineage->versions[i]);

        if (shared_kinds & kinds)
            shared_kinds &= kinds;
    }
    for (size_t i = 0; i < revision_count; i++) {
        struct version *version = &lineage->versions[i];
        unsigned kinds = kinds_of(version);

        version->time_kind = best_of(kinds & shared_kinds ? kinds & shared_kinds : kinds);
        gather(version, version->time_kind, &medians);
        gather_totals(version, &totals);

        bool alike = i > 0 && version->time_kind == lineage->versions[0].time_kind;

        if (!measure(&medians, alike ? &first_medians : NULL, &version->launch_time) ||
            !measure(&totals, i > 0 ? &first_totals : NULL, &version->total_time))
            return false;
        if (i > 1 && medians.count && last_medians.count &&
            !shift_estimate(last_medians.ns, last_medians.count, medians.ns, medians.count,
                            &version->step_shift))
            return false;
        last_medians = medians;
        if (i == 0) {
            first_medians = medians;
            first_totals = totals;
        }
    }
    return true;
}

const char *time_kind_name(enum time_kind kind)
{
    static const char *const names[] = {
        [TIME_WARM] = "warm launches",
        [TIME_FIRST_LAUNCH] = "first launches",
        [TIME_UNDER_COUNTERS] = "launches under counters",
        [TIME_NONE] = NULL,
    };

    return names[kind];
}
