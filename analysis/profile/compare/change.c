/* What became of one figure between the baseline and a later revision. */
#include <math.h>

#include "analysis/profile/compare/steps.h"

static struct figure figure_of(const struct version *version, enum metric metric)
{
    if (!version->variant)
        return (struct figure){0};

    struct figure figure = variant_figure(version->variant, metric);

    if (metric == METRIC_DURATION_NS && figure_known(figure) && version->timed_runs)
        figure.value = version->time_ns;
    return figure;
}

static bool is_dram_traffic(enum metric metric)
{
    return metric == METRIC_DRAM_READ_BYTES || metric == METRIC_DRAM_WRITE_BYTES;
}

static bool is_dram_rate(enum metric metric)
{
    return metric == METRIC_DRAM_BYTES_PER_SECOND || metric == METRIC_DRAM_PERCENT_OF_PEAK;
}

static const char *timing_obstacle(const struct version *before, const struct version *after,
                                   enum metric metric)
{
    static const char under_counters[] = "one time is traced, the other taken under counters";

    if (is_dram_rate(metric) && variant_timed_under_counters(before->variant) !=
                                    variant_timed_under_counters(after->variant))
        return under_counters;
    if (metric != METRIC_DURATION_NS || before->time_kind == after->time_kind)
        return NULL;
    if (before->time_kind == TIME_UNDER_COUNTERS || after->time_kind == TIME_UNDER_COUNTERS)
        return under_counters;
    return "one time is of warm launches, the other of first launches";
}

/* Why two known figures do not measure the same thing, or NULL. */
static const char *find_obstacle(const struct version *before, const struct version *after,
                                 enum metric metric)
{
    const struct variant *a = before->variant;
    const struct variant *b = after->variant;
    enum source source = figure_of(before, metric).source;
    bool both_ran = a->launches && b->launches;

    if (source != figure_of(after, metric).source)
        return "one figure is measured, the other simulated";
    if (!string_equal(a->arch, b->arch))
        return "different architectures";
    if (metric == METRIC_OCCUPANCY && !a->launches != !b->launches)
        return "one occupancy is at a launch shape, the other at the best block size";
    /* A GPU has a say in occupancy and traffic, but none in what the compiler made. */
    if (!both_ran || (source == SOURCE_COMPILED && metric != METRIC_OCCUPANCY))
        return NULL;
    if (!string_equal(variant_device_name(a), variant_device_name(b)))
        return "different GPUs";
    if (is_dram_traffic(metric) && source == SOURCE_MEASURED &&
        a->launches->sampled_cold != b->launches->sampled_cold)
        return "one was counted with a cold cache, the other with a warm one";
    return timing_obstacle(before, after, metric);
}

static enum verdict direction(enum metric metric, bool rose)
{
    enum worse worse = metric_table[metric].worse;

    if (worse == WORSE_NEITHER)
        return VERDICT_DIFFERENT;
    return rose == (worse == WORSE_HIGHER) ? VERDICT_WORSE : VERDICT_BETTER;
}

static void compare_times(struct shift shift, double least_effect, struct change *change)
{
    change->fraction = shift.estimate;
    change->low = shift.low;
    change->high = shift.high;
    if (isnan(shift.low))
        change->verdict = VERDICT_TOO_FEW_RUNS;
    else if (shift_is_clear(shift, least_effect))
        change->verdict = direction(METRIC_DURATION_NS, shift.estimate > 0);
    else
        change->verdict = VERDICT_UNCLEAR;
}

/* Whether the true value behind `low` is below the one behind `high`, whatever they are. */
static bool surely_below(struct figure low, struct figure high)
{
    return !figure_may_be_higher(low) && !figure_may_be_lower(high);
}

static void compare_values(struct figure before, enum metric metric, double least_effect,
                           struct change *change)
{
    struct figure after = change->figure;
    bool rose = after.value > before.value;
    bool is_noisy = after.source == SOURCE_MEASURED || is_dram_rate(metric);

    change->fraction =
        after.value == before.value ? 0 : (after.value - before.value) / before.value;
    if (after.value == before.value)
        change->verdict = after.bound == before.bound ? VERDICT_SAME : VERDICT_UNCLEAR;
    else if (is_noisy && fabs(change->fraction) < least_effect)
        change->verdict = VERDICT_UNCLEAR;
    else if (rose ? surely_below(before, after) : surely_below(after, before))
        change->verdict = direction(metric, rose);
    else
        change->verdict = VERDICT_DIFFERENT;
}

struct change comparison_change(const struct comparison *comparison, const struct lineage *lineage,
                                size_t revision, enum metric metric)
{
    const struct version *before = &lineage->versions[0];
    const struct version *after = &lineage->versions[revision];
    struct change change = {figure_of(after, metric), VERDICT_NONE, NULL, NAN, NAN, NAN};

    if (revision == 0 || !figure_known(change.figure) || !figure_known(figure_of(before, metric)))
        return change;
    change.obstacle = find_obstacle(before, after, metric);
    if (change.obstacle)
        change.verdict = VERDICT_INCOMPARABLE;
    else if (metric == METRIC_DURATION_NS)
        compare_times(after->shift, comparison->least_effect, &change);
    else
        compare_values(figure_of(before, metric), metric, comparison->least_effect, &change);
    return change;
}

static bool version_has_changed(const struct comparison *comparison, const struct lineage *lineage,
                                size_t revision)
{
    const struct version *baseline = &lineage->versions[0];
    const struct version *version = &lineage->versions[revision];

    if (!baseline->variant || !version->variant || version->pairing != PAIRED_EXACTLY)
        return true;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct change change = comparison_change(comparison, lineage, revision, metric);
        bool one_sided = figure_known(change.figure) != figure_known(figure_of(baseline, metric));

        /* A rate follows the time, which has a verdict of its own. */
        if (is_dram_rate(metric))
            continue;
        if (one_sided && !baseline->variant->launches == !version->variant->launches)
            return true;
        if (change.verdict == VERDICT_TOO_FEW_RUNS &&
            fabs(change.fraction) < comparison->least_effect)
            continue;
        if (change.verdict != VERDICT_NONE && change.verdict != VERDICT_SAME &&
            change.verdict != VERDICT_UNCLEAR)
            return true;
    }
    return false;
}

bool lineage_has_changed(const struct comparison *comparison, const struct lineage *lineage)
{
    for (size_t revision = 1; revision < comparison->revision_count; revision++)
        if (version_has_changed(comparison, lineage, revision))
            return true;
    return false;
}

const char *verdict_name(enum verdict verdict, enum metric metric)
{
    static const char *const names[] = {
        [VERDICT_SAME] = "same",
        [VERDICT_BETTER] = "better",
        [VERDICT_WORSE] = "worse",
        [VERDICT_DIFFERENT] = "different",
        [VERDICT_UNCLEAR] = "no clear change",
        [VERDICT_TOO_FEW_RUNS] = "too few runs",
        [VERDICT_INCOMPARABLE] = "not comparable",
    };

    if (metric == METRIC_DURATION_NS && (verdict == VERDICT_BETTER || verdict == VERDICT_WORSE))
        return verdict == VERDICT_BETTER ? "faster" : "slower";
    return names[verdict];
}
