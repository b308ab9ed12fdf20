/* What became of one figure between the baseline and a later revision. */
#include <math.h>

#include "analysis/profile/compare/ranges.h"
#include "analysis/profile/compare/steps.h"

static struct figure launch_count(const struct version *version)
{
    const struct launches *launches = version->variant->launches;

    if (!launches)
        return figure_missing(CAUSE_NOT_LAUNCHED);
    return figure_bounded(launches_per_run(launches),
                          launches->simulated_device ? SOURCE_SIMULATED : SOURCE_MEASURED,
                          version->cut_short ? BOUND_AT_LEAST : BOUND_EXACT);
}

static struct figure total_duration(const struct version *version)
{
    struct figure launch = variant_figure(version->variant, METRIC_DURATION_NS);

    if (!version->total_time.runs)
        return figure_missing(launch.cause);
    return figure_bounded(version->total_time.median_ns, SOURCE_MEASURED,
                          version->cut_short ? BOUND_AT_LEAST : BOUND_EXACT);
}

struct figure version_figure(const struct version *version, enum metric metric)
{
    if (!version->variant)
        return (struct figure){0};
    if (metric == METRIC_LAUNCHES)
        return launch_count(version);
    if (metric == METRIC_TOTAL_DURATION_NS)
        return total_duration(version);

    struct figure figure = variant_figure(version->variant, metric);

    if (metric == METRIC_DURATION_NS && figure_known(figure) && version->launch_time.runs)
        figure.value = version->launch_time.median_ns;
    return figure;
}

static bool is_dram_traffic(enum metric metric)
{
    return metric == METRIC_DRAM_READ_BYTES || metric == METRIC_DRAM_WRITE_BYTES;
}

static bool is_rate(enum metric metric)
{
    return metric == METRIC_DRAM_BYTES_PER_SECOND || metric == METRIC_DRAM_PERCENT_OF_PEAK ||
           metric == METRIC_FLOOR_PERCENT_OF_DURATION;
}

static const char *timing_obstacle(const struct version *before, const struct version *after,
                                   enum metric metric)
{
    static const char under_counters[] = "one time is traced, the other taken under counters";

    if (metric == METRIC_TOTAL_DURATION_NS && (before->cut_short || after->cut_short))
        return "a broken run may lack launches";
    if ((is_rate(metric) || metric == METRIC_TOTAL_DURATION_NS) &&
        variant_timed_under_counters(before->variant) !=
            variant_timed_under_counters(after->variant))
        return under_counters;
    if (metric != METRIC_DURATION_NS || before->time_kind == after->time_kind)
        return NULL;
    if (before->time_kind == TIME_UNDER_COUNTERS || after->time_kind == TIME_UNDER_COUNTERS)
        return under_counters;
    return "one time is of warm launches, the other of first launches";
}

/* Counts of requests, wavefronts and sectors follow from the code and its addresses alone. */
static bool depends_on_gpu(enum metric metric, struct figure figure)
{
    return figure.source == SOURCE_MEASURED || metric_table[metric].unit != UNIT_COUNT;
}

/* An estimate without a range leaves no way to allow for another model's errors. */
static bool needs_same_model(struct figure figure)
{
    return figure.source == SOURCE_SIMULATED && figure.bound == BOUND_ESTIMATE &&
           !figure_has_range(figure);
}

static const char *occupancy_obstacle(const struct launches *a, const struct launches *b)
{
    if (!a != !b)
        return "one occupancy is at a launch shape, the other at the best block size";
    return a && !string_equal(a->device->arch, b->device->arch) ? "different GPUs" : NULL;
}

/* Why two known figures do not measure the same thing, or NULL. */
static const char *find_obstacle(const struct version *before, const struct version *after,
                                 enum metric metric)
{
    const struct variant *a = before->variant, *b = after->variant;
    struct figure was = version_figure(before, metric), is = version_figure(after, metric);
    /* Traffic that the code rules out is zero for counters and for the simulator alike. */
    bool compiled = was.source == SOURCE_COMPILED || is.source == SOURCE_COMPILED;

    if (metric == METRIC_LAUNCHES)
        return NULL;
    if (was.source != is.source && !compiled)
        return "one figure is measured, the other simulated";
    if (!string_equal(a->arch, b->arch))
        return "different architectures";
    if (metric == METRIC_OCCUPANCY)
        return occupancy_obstacle(a->launches, b->launches);
    if (compiled || !a->launches || !b->launches)
        return NULL;
    if (depends_on_gpu(metric, is) && !string_equal(variant_device_name(a), variant_device_name(b)))
        return "different GPUs";
    if ((needs_same_model(was) || needs_same_model(is)) && !variants_share_model(a, b))
        return "the estimates are from different models: record the baseline again";
    if (is_dram_traffic(metric) && is.source == SOURCE_MEASURED &&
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

static struct range range_shown(struct figure figure)
{
    struct range range = range_stated(figure);

    if (cause_may_hide_work(figure.cause))
        range.high = INFINITY;
    return range;
}

static enum verdict compare_values(struct figure before, enum metric metric, double least_effect,
                                   const struct change *change)
{
    struct figure after = change->figure;
    struct range was = range_shown(before), is = range_shown(after);
    /* The cache model follows a sample of the lines, so its figures have noise too. */
    bool is_noisy = (after.source == SOURCE_MEASURED && metric != METRIC_LAUNCHES) ||
                    is_rate(metric) || is_dram_traffic(metric);

    if (after.value == before.value)
        return after.bound == before.bound ? VERDICT_SAME : VERDICT_UNCLEAR;
    if (is_noisy && fabs(change->fraction) < least_effect)
        return VERDICT_UNCLEAR;
    if (change->is_direct || is.low > was.high || is.high < was.low)
        return direction(metric, after.value > before.value);
    return VERDICT_DIFFERENT;
}

struct change versions_change(const struct version *before, const struct version *after,
                              enum metric metric, double least_effect)
{
    struct figure was = version_figure(before, metric), is = version_figure(after, metric);
    struct change change = {is, VERDICT_NONE, NULL, NAN, NAN, NAN};

    if (before == after || !figure_known(was) || !figure_known(is))
        return change;
    change.obstacle = find_obstacle(before, after, metric);
    if (change.obstacle) {
        change.verdict = VERDICT_INCOMPARABLE;
    } else if (metric_is_timed(metric)) {
        compare_times(metric == METRIC_DURATION_NS ? after->launch_time.shift
                                                   : after->total_time.shift,
                      least_effect, &change);
    } else {
        change.fraction = is.value == was.value ? 0 : (is.value - was.value) / was.value;
        change.is_direct = !metric_is_per_run(metric) &&
                           figure_is_fully_simulated(before->variant, was) &&
                           figure_is_fully_simulated(after->variant, is) &&
                           variants_share_model(before->variant, after->variant);
        change.verdict = compare_values(was, metric, least_effect, &change);
        if (cause_leaves_only_range(was.cause) || cause_leaves_only_range(is.cause))
            change.fraction = NAN;
        if (metric == METRIC_FLOOR_NS && change.verdict != VERDICT_SAME)
            change.verdict = variants_judge_floors(before->variant, after->variant).verdict;
    }
    return change;
}

/* Traffic and instructions are traded for each other, so one may go against the overall verdict. */
static bool is_outweighed(struct change change, enum metric metric, struct overall overall)
{
    bool is_opposed = (change.verdict == VERDICT_WORSE && overall.verdict == VERDICT_BETTER) ||
                      (change.verdict == VERDICT_BETTER && overall.verdict == VERDICT_WORSE);

    return is_opposed && change.figure.source != SOURCE_COMPILED && !metric_is_timed(metric) &&
           !metric_is_per_run(metric);
}

struct change comparison_change(const struct comparison *comparison, const struct lineage *lineage,
                                size_t revision, enum metric metric)
{
    const struct version *version = &lineage->versions[revision];
    struct change change =
        versions_change(lineage->versions, version, metric, comparison->least_effect);

    if (is_outweighed(change, metric, version->overall) ||
        (version->went_astray && change.verdict == VERDICT_BETTER))
        change.verdict = VERDICT_DIFFERENT;
    return change;
}

bool change_is_noise(struct change change, double least_effect)
{
    return change.verdict == VERDICT_UNCLEAR ||
           (change.verdict == VERDICT_TOO_FEW_RUNS && fabs(change.fraction) < least_effect);
}

bool lineage_lost_or_gained(const struct lineage *lineage, size_t revision, enum metric metric)
{
    const struct version *before = &lineage->versions[0], *after = &lineage->versions[revision];

    if (!before->variant || !after->variant ||
        !before->variant->launches != !after->variant->launches)
        return false;

    struct figure was = version_figure(before, metric), is = version_figure(after, metric);

    return figure_known(was) ? was.value != 0 && !figure_known(is) && is.cause
                             : is.value != 0 && was.cause;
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

        /* A rate follows the time, which has a verdict of its own. */
        if (is_rate(metric))
            continue;
        if (lineage_lost_or_gained(lineage, revision, metric))
            return true;
        if (change.verdict != VERDICT_NONE && change.verdict != VERDICT_SAME &&
            !change_is_noise(change, comparison->least_effect))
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

    if (metric_is_timed(metric) && (verdict == VERDICT_BETTER || verdict == VERDICT_WORSE))
        return verdict == VERDICT_BETTER ? "faster" : "slower";
    return names[verdict];
}
