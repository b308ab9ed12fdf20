/* Rules that a revision must keep. What cannot be judged never passes. */
#pragma once

#include "analysis/profile/compare/comparison.h"

enum rule_basis {
    RULE_VALUE,           /* registers>64 */
    RULE_CHANGE,          /* registers>+8 */
    RULE_RELATIVE_CHANGE, /* duration_ns>+5% */
};

#define RULE_KEY_BYTES 64

/* It states the breach. */
struct rule {
    const char *text; /* borrowed */
    char key[RULE_KEY_BYTES];
    enum metric metric;
    bool above, or_equal;
    enum rule_basis basis;
    double limit; /* a fraction for RULE_RELATIVE_CHANGE */
};

/* On failure, `metric` is METRIC_COUNT if the key was at fault. */
bool rule_parse(const char *text, struct rule *rule, struct error *err);

/* From the mildest up. */
enum outcome { OUTCOME_PASSED, OUTCOME_UNJUDGED, OUTCOME_BREACHED };

struct judgement {
    const struct rule *rule;
    const struct lineage *lineage; /* NULL where it concerns the revision as a whole */
    size_t revision;
    enum outcome outcome;
    const char *reason;          /* for OUTCOME_UNJUDGED */
    bool concerns_baseline;      /* the reason is that the baseline lacks the figure */
    struct figure before, after; /* as the rule sees them; `before` only where it is comparable */
    bool includes_callees;
};

struct gate {
    const struct rule *rules;
    size_t rule_count;
    ARRAY(struct judgement) failures; /* by rule, breaches first */
    enum outcome outcome;             /* the worst */
};

/* Judges every kernel of every revision but the first. Free `failures` with array_free. */
bool gate_judge(struct gate *gate, const struct comparison *comparison, const struct rule *rules,
                size_t rule_count);

enum outcome gate_rule_outcome(const struct gate *gate, const struct rule *rule);
/* "passed", "unjudged" or "breached". */
const char *outcome_name(enum outcome outcome);
