/* Whether one version of a kernel is better than another, all things considered. */
#include <math.h>

#include "analysis/profile/compare/ranges.h"
#include "analysis/profile/compare/steps.h"

static bool is_clearly_less(double less_ns, double more_ns)
{
    return less_ns * (1 + OVERALL_MARGIN) <= more_ns;
}

static enum verdict verdict_of(bool is_better, bool is_worse)
{
    return is_better ? VERDICT_BETTER : is_worse ? VERDICT_WORSE : VERDICT_UNCLEAR;
}

static struct overall judge_times(const struct version *before, const struct version *after,
                                  struct shift shift, double least_effect)
{
    double was_ns = before->launch_time.median_ns, is_ns = after->launch_time.median_ns;
    bool is_clear = isnan(shift.low) ? fabs(shift.estimate) >= least_effect
                                     : shift_is_clear(shift, least_effect);

    if (isnan(shift.low))
        return (struct overall){verdict_of(is_clear && is_clearly_less(is_ns, was_ns),
                                           is_clear && is_clearly_less(was_ns, is_ns)),
                                BASIS_FEW_RUNS};
    return (struct overall){
        verdict_of(is_clear && shift.estimate < 0, is_clear && shift.estimate > 0), BASIS_TIME};
}

/* Why the lower of two floors may be low only for what it leaves out, or NULL. */
static const char *why_too_low(const struct variant *lower, const struct variant *higher)
{
    if (variant_value(lower, METRIC_HOST_MEMORY_BYTES) >
        (1 + OVERALL_MARGIN) * variant_value(higher, METRIC_HOST_MEMORY_BYTES))
        return "the lower floor leaves out more traffic to host memory";
    if (!is_clearly_less(lower->launches->floor.most_ns, floor_ns(&higher->launches->floor)))
        return "some of the traffic behind the lower floor is unknown";
    return NULL;
}

static bool has_floor(const struct variant *variant)
{
    return variant->launches && floor_is_known(&variant->launches->floor);
}

struct overall variants_judge_floors(const struct variant *before, const struct variant *after)
{
    if (!has_floor(before) || !has_floor(after))
        return (struct overall){VERDICT_UNCLEAR};
    if (!string_equal(before->launches->floor.gpu, after->launches->floor.gpu) ||
        before->launches->device->sm_count != after->launches->device->sm_count)
        return (struct overall){VERDICT_UNCLEAR, .obstacle = "different GPUs"};
    if (before->launches->simulation.executed != after->launches->simulation.executed)
        return (struct overall){VERDICT_UNCLEAR,
                                .obstacle = "one floor is of PTX, the other of machine code"};

    double was_ns = floor_ns(&before->launches->floor), is_ns = floor_ns(&after->launches->floor);
    struct overall overall = {
        verdict_of(is_clearly_less(is_ns, was_ns), is_clearly_less(was_ns, is_ns)), BASIS_FLOOR};

    if (overall.verdict != VERDICT_UNCLEAR)
        overall.obstacle = is_ns < was_ns ? why_too_low(after, before) : why_too_low(before, after);
    if (overall.obstacle)
        overall.verdict = VERDICT_UNCLEAR;
    return overall;
}

static struct overall judge_cost(const struct version *before, const struct version *after,
                                 struct shift shift, double least_effect)
{
    struct overall overall = variants_judge_floors(before->variant, after->variant);

    if (!before->launch_time.runs || !after->launch_time.runs)
        return overall;
    if (!string_equal(variant_device_name(before->variant), variant_device_name(after->variant)))
        return (struct overall){VERDICT_UNCLEAR, .obstacle = "different GPUs"};
    if (before->time_kind == after->time_kind)
        return judge_times(before, after, shift, least_effect);
    if (overall.basis == BASIS_NONE)
        overall.obstacle = "the times are of different kinds of launch";
    return overall;
}

/* A run that failed may be the cheaper one only for the work that it left undone. */
static struct overall judge(const struct version *before, const struct version *after,
                            struct shift shift, double least_effect)
{
    struct overall overall = judge_cost(before, after, shift, least_effect);

    if (overall.verdict == VERDICT_BETTER && after->went_astray)
        return (struct overall){VERDICT_UNCLEAR, overall.basis,
                                "its run went otherwise than the baseline's"};
    if (overall.verdict == VERDICT_WORSE && before->went_astray)
        return (struct overall){VERDICT_UNCLEAR, overall.basis,
                                "the previous run went otherwise than the baseline's"};
    return overall;
}

void lineage_judge(struct lineage *lineage, size_t revision_count, double least_effect)
{
    const struct version *baseline = lineage->versions;

    for (size_t i = 1; i < revision_count; i++) {
        struct version *version = &lineage->versions[i];
        const struct version *previous = version - 1;

        if (version->variant && baseline->variant)
            version->overall = judge(baseline, version, version->launch_time.shift, least_effect);
        if (version->variant && previous->variant && previous != baseline)
            version->step = judge(previous, version, version->step_shift, least_effect);
    }
}
