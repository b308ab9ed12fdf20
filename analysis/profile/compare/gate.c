/*
 * A bound or a sample, like a noisy time, stands for a range of values. A rule is breached or
 * passed only when the whole range says so.
 */
#include "analysis/profile/compare/gate.h"

#include <math.h>

#include "analysis/profile/compare/ranges.h"
#include "analysis/profile/compare/steps.h"

struct ruling {
    enum outcome outcome;
    const char *reason;
    bool concerns_baseline;
};

/* One version's figure as a rule sees it. */
struct reading {
    struct figure figure;
    struct range range;
    bool includes_callees;
};

static const struct ruling passed = {OUTCOME_PASSED};

static struct ruling unjudged(const char *reason)
{
    return (struct ruling){OUTCOME_UNJUDGED, reason};
}

/* ptxas counts each function's spills apart, but a thread pays for those of its callees too. */
static struct figure callees_part(const struct variant *variant, enum metric metric)
{
    if (metric == METRIC_SPILL_STORE_BYTES)
        return variant_figure(variant, METRIC_CALLEE_SPILL_STORE_BYTES);
    if (metric == METRIC_SPILL_LOAD_BYTES)
        return variant_figure(variant, METRIC_CALLEE_SPILL_LOAD_BYTES);
    return (struct figure){0};
}

static struct reading read_version(const struct version *version, enum metric metric)
{
    struct reading reading = {version_figure(version, metric)};

    if (!figure_known(reading.figure))
        return reading;
    reading.range = range_possible(version->variant, metric, reading.figure);

    struct figure callees = callees_part(version->variant, metric);

    if (figure_known(callees)) {
        reading.figure = figure_sum(reading.figure, callees);
        reading.range.low += range_stated(callees).low;
        reading.range.high += range_stated(callees).high;
        reading.includes_callees = callees.value > 0;
    }
    return reading;
}

static bool breaches(const struct rule *rule, double value)
{
    if (value == rule->limit)
        return rule->or_equal;
    return rule->above ? value > rule->limit : value < rule->limit;
}

static struct ruling judge_range(const struct rule *rule, struct range range, const char *doubt)
{
    if (isnan(range.low) || isnan(range.high) ||
        breaches(rule, range.low) != breaches(rule, range.high))
        return unjudged(doubt);
    return (struct ruling){breaches(rule, range.low) ? OUTCOME_BREACHED : OUTCOME_PASSED};
}

static double change_between(const struct rule *rule, double before, double after)
{
    if (before == after && isfinite(before))
        return 0;
    if (rule->basis == RULE_CHANGE)
        return after - before;
    return isinf(before) ? -1 : (after - before) / before;
}

/* A clear change whose estimate is past the limit is a breach, even if its interval is not. */
static struct ruling judge_time(const struct rule *rule, const struct change *change,
                                double baseline_ns)
{
    double scale = rule->basis == RULE_CHANGE ? baseline_ns : 1;
    enum verdict feared = rule->above ? VERDICT_WORSE : VERDICT_BETTER;

    if (change->verdict == VERDICT_TOO_FEW_RUNS)
        return unjudged("too few runs: record each revision with `warpstat run --repeat 5`");
    if (change->verdict == feared && breaches(rule, change->fraction * scale))
        return (struct ruling){OUTCOME_BREACHED};
    return judge_range(rule, (struct range){change->low * scale, change->high * scale},
                       "the noise reaches across the limit: record more runs");
}

static const char *why_missing(struct figure figure)
{
    return figure.cause ? cause_table[figure.cause].explanation
                        : "the metric is not recorded for this kernel";
}

static const char *why_doubtful(const struct version *version, struct figure figure)
{
    if (figure.source == SOURCE_SIMULATED && figure.bound != BOUND_EXACT &&
        version->variant->launches && version->variant->launches->skipped_blocks)
        return "only some blocks were simulated, and the rest could cross the limit: raise "
               "--sample-blocks, or gate on a small input";
    if (figure_has_range(figure))
        return "the estimate's range reaches across the limit";
    return figure.cause ? cause_table[figure.cause].explanation : "only a bound is known";
}

static bool is_same_code(const struct variant *a, const struct variant *b)
{
    return a->kernel->code_hash && a->kernel->code_hash == b->kernel->code_hash;
}

/*
 * A sample has no upper limit, so its range alone never shows a breach. But where the same blocks
 * ran, and those alone now exceed the estimate for the baseline's whole grid, the growth is real.
 */
static bool sample_alone_breaches(const struct rule *rule, const struct version *baseline,
                                  const struct version *version)
{
    struct figure before = version_figure(baseline, rule->metric);
    struct figure after = version_figure(version, rule->metric);
    double seen = after.value * variants_shared_sample(baseline->variant, version->variant);

    return rule->above && before.source == SOURCE_SIMULATED &&
           (!figure_has_range(before) || cause_may_hide_work(before.cause)) &&
           before.bound != BOUND_AT_LEAST && seen > before.value &&
           breaches(rule, change_between(rule, before.value, seen));
}

static struct ruling judge_change(const struct rule *rule, const struct version *baseline,
                                  const struct version *version, const struct change *change)
{
    struct reading before = read_version(baseline, rule->metric);
    struct reading after = read_version(version, rule->metric);

    /* Whatever it was, what is zero now has not grown. */
    if (after.range.high == 0 && rule->above && !breaches(rule, 0) && !change->obstacle)
        return passed;
    if (!baseline->variant)
        return unjudged("the kernel is new, and has no baseline; --pair names its predecessor");
    if (!figure_known(before.figure))
        return (struct ruling){OUTCOME_UNJUDGED, why_missing(before.figure),
                               .concerns_baseline = true};
    if (change->obstacle)
        return unjudged(change->obstacle);
    if (metric_is_timed(rule->metric))
        return judge_time(rule, change, before.figure.value);
    if (sample_alone_breaches(rule, baseline, version))
        return (struct ruling){OUTCOME_BREACHED};

    bool is_unchanged_code =
        before.figure.source == SOURCE_COMPILED && before.figure.value == after.figure.value &&
        after.figure.source == SOURCE_COMPILED && is_same_code(baseline->variant, version->variant);

    if (change->is_direct || is_unchanged_code) {
        before.range = (struct range){before.figure.value, before.figure.value};
        after.range = (struct range){after.figure.value, after.figure.value};
    }

    struct range range = {change_between(rule, before.range.high, after.range.low),
                          change_between(rule, before.range.low, after.range.high)};

    return judge_range(rule, range,
                       after.range.low < after.range.high ? why_doubtful(version, after.figure)
                                                          : why_doubtful(baseline, before.figure));
}

/* Whether the figure is the code's own, and so the same at every launch shape. */
static bool ignores_shape(const struct variant *variant, enum metric metric)
{
    return variant && metric != METRIC_OCCUPANCY &&
           figure_known(variant->kernel->figures.of[metric]);
}

static struct ruling judge_vanished(const struct rule *rule, const struct lineage *lineage,
                                    size_t revision)
{
    const struct variant *was = lineage->versions[0].variant;

    if (!was)
        return passed;
    if (rule->basis == RULE_VALUE)
        return rule->metric == METRIC_LAUNCHES ? judge_range(rule, (struct range){0, 0}, NULL)
                                               : passed;
    /* Another shape answers for the kernel's code, and a deleted lambda has no name to follow. */
    if (ignores_shape(lineage->versions[revision].namesake, rule->metric) ||
        variant_is_numbered(was))
        return passed;
    return unjudged("the kernel has vanished; --pair names its successor");
}

static struct ruling judge_kernel(const struct comparison *comparison, struct judgement *judgement)
{
    const struct rule *rule = judgement->rule;
    const struct version *version = &judgement->lineage->versions[judgement->revision];
    struct version baseline = judgement->lineage->versions[0];

    if (!baseline.variant && ignores_shape(baseline.namesake, rule->metric))
        baseline.variant = baseline.namesake;

    struct reading after = read_version(version, rule->metric);
    struct change change =
        versions_change(&baseline, version, rule->metric, comparison->least_effect);

    judgement->after = after.figure;
    judgement->includes_callees = after.includes_callees;
    if (!change.obstacle)
        judgement->before = read_version(&baseline, rule->metric).figure;
    if (!version->variant)
        return judge_vanished(rule, judgement->lineage, judgement->revision);
    if (!figure_known(after.figure))
        return unjudged(why_missing(after.figure));
    if (rule->basis != RULE_VALUE)
        return judge_change(rule, &baseline, version, &change);
    return judge_range(rule, after.range, why_doubtful(version, after.figure));
}

static struct ruling judge_revision(const struct comparison *comparison, const struct rule *rule,
                                    size_t index)
{
    const struct revision *revision = &comparison->revisions[index];

    /* The baseline is never judged itself, but a change from a broken one proves nothing. */
    if (index == 0)
        return revision->broken && rule->basis != RULE_VALUE ? unjudged(revision->broken) : passed;
    if (revision_trouble(revision))
        return unjudged(revision_trouble(revision));
    return revision->summary.variants.count ? passed : unjudged("there is no kernel to judge");
}

static bool record(struct gate *gate, struct judgement judgement, struct ruling ruling)
{
    if (ruling.outcome != judgement.outcome)
        return true;
    judgement.reason = ruling.reason;
    judgement.concerns_baseline = ruling.concerns_baseline;
    gate->outcome = MAX(gate->outcome, ruling.outcome);
    return array_push(&gate->failures, judgement);
}

/* Records the rule's judgements that have this outcome. */
static bool collect(struct gate *gate, const struct comparison *comparison, const struct rule *rule,
                    enum outcome outcome)
{
    for (size_t revision = 0; revision < comparison->revision_count; revision++) {
        struct ruling whole = judge_revision(comparison, rule, revision);

        if (!record(gate, (struct judgement){rule, NULL, revision, outcome}, whole))
            return false;
        /* What is wrong with a revision is said once, and not again for each of its kernels. */
        if (revision == 0 || whole.outcome == outcome)
            continue;
        array_each (lineage, &comparison->lineages) {
            struct judgement judgement = {rule, lineage, revision, outcome};
            struct ruling ruling = judge_kernel(comparison, &judgement);

            if (!record(gate, judgement, ruling))
                return false;
        }
    }
    return true;
}

bool gate_judge(struct gate *gate, const struct comparison *comparison, const struct rule *rules,
                size_t rule_count)
{
    *gate = (struct gate){rules, rule_count};
    for (size_t i = 0; i < rule_count; i++)
        if (!collect(gate, comparison, &rules[i], OUTCOME_BREACHED) ||
            !collect(gate, comparison, &rules[i], OUTCOME_UNJUDGED))
            return false;
    return true;
}

enum outcome gate_rule_outcome(const struct gate *gate, const struct rule *rule)
{
    array_each (failure, &gate->failures)
        if (failure->rule == rule)
            return failure->outcome;
    return OUTCOME_PASSED;
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_PASSED] = "passed",
        [OUTCOME_UNJUDGED] = "unjudged",
        [OUTCOME_BREACHED] = "breached",
    };

    return names[outcome];
}
