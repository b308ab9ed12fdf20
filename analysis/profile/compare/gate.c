/*
 * A bound, like a noisy time, stands for a range of values. A rule is breached or passed only when
 * the whole range says so.
 */
#include "analysis/profile/compare/gate.h"

#include <math.h>

struct range {
    double low, high;
};

struct ruling {
    enum outcome outcome;
    const char *reason;
};

bool gate_is_gap(enum cause cause)
{
    static const bool gaps[CAUSE_COUNT] = {
        [CAUSE_DAMAGED_CODE] = true,    [CAUSE_LTO_ONLY] = true,
        [CAUSE_INCOMPLETE] = true,      [CAUSE_RANKS_MISSING] = true,
        [CAUSE_RECORDS_DROPPED] = true, [CAUSE_RECORDING_STOPPED] = true,
    };

    return gaps[cause];
}

static struct ruling unjudged(const char *reason)
{
    return (struct ruling){OUTCOME_UNJUDGED, reason};
}

static struct range range_of(struct figure figure)
{
    return (struct range){figure_may_be_lower(figure) ? 0 : figure.value,
                          figure_may_be_higher(figure) ? INFINITY : figure.value};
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

static const char *why_bounded(struct figure a, struct figure b)
{
    enum cause cause = a.cause ? a.cause : b.cause;

    return cause ? cause_table[cause].explanation : "only a bound is known";
}

static bool is_same_code(const struct lineage *lineage, size_t revision)
{
    uint64_t hash = lineage->versions[0].variant->kernel->code_hash;

    return hash && hash == lineage->versions[revision].variant->kernel->code_hash;
}

static struct ruling judge_change(const struct comparison *comparison, const struct rule *rule,
                                  const struct lineage *lineage, size_t revision)
{
    struct change change = comparison_change(comparison, lineage, revision, rule->metric);
    struct figure baseline = comparison_change(comparison, lineage, 0, rule->metric).figure;
    struct range before = range_of(baseline);
    struct range after = range_of(change.figure);

    /* Whatever it was, what is zero now has not grown. */
    if (!figure_known(baseline) && after.high == 0 && rule->above && !breaches(rule, 0))
        return (struct ruling){OUTCOME_PASSED};
    if (!lineage->versions[0].variant)
        return unjudged("the kernel is new, and has no baseline; --pair names its predecessor");
    if (!figure_known(baseline))
        return unjudged(why_missing(baseline));
    if (change.obstacle)
        return unjudged(change.obstacle);
    if (rule->metric == METRIC_DURATION_NS)
        return judge_time(rule, &change, baseline.value);

    struct range range = {change_between(rule, before.high, after.low),
                          change_between(rule, before.low, after.high)};

    if (change.verdict == VERDICT_SAME && baseline.source == SOURCE_COMPILED &&
        is_same_code(lineage, revision))
        range = (struct range){0, 0};
    return judge_range(rule, range, why_bounded(change.figure, baseline));
}

static struct ruling judge_kernel(const struct comparison *comparison, const struct rule *rule,
                                  const struct lineage *lineage, size_t revision)
{
    struct figure figure = comparison_change(comparison, lineage, revision, rule->metric).figure;

    if (!lineage->versions[revision].variant)
        return lineage->versions[0].variant
                   ? unjudged("the kernel has vanished; --pair names its successor")
                   : (struct ruling){OUTCOME_PASSED};
    if (!figure_known(figure))
        return unjudged(why_missing(figure));
    if (rule->basis != RULE_VALUE)
        return judge_change(comparison, rule, lineage, revision);
    return judge_range(rule, range_of(figure), why_bounded(figure, figure));
}

static struct ruling judge_revision(const struct summary *summary)
{
    array_each (note, &summary->notes)
        if (gate_is_gap(note->cause))
            return unjudged(cause_table[note->cause].explanation);
    if (!summary->variants.count)
        return unjudged("there is no kernel to judge");
    return (struct ruling){OUTCOME_PASSED};
}

static bool record(struct gate *gate, struct judgement judgement, struct ruling ruling)
{
    if (ruling.outcome != judgement.outcome)
        return true;
    judgement.reason = ruling.reason;
    gate->outcome = MAX(gate->outcome, ruling.outcome);
    return array_push(&gate->failures, judgement);
}

/* Records the rule's judgements that have this outcome. */
static bool collect(struct gate *gate, const struct comparison *comparison, const struct rule *rule,
                    enum outcome outcome)
{
    for (size_t revision = 1; revision < comparison->revision_count; revision++) {
        struct judgement judgement = {rule, NULL, revision, outcome};

        if (!record(gate, judgement, judge_revision(&comparison->revisions[revision].summary)))
            return false;
        array_each (lineage, &comparison->lineages) {
            judgement.lineage = lineage;
            if (!record(gate, judgement, judge_kernel(comparison, rule, lineage, revision)))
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
