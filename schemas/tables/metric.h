/* What warpstat can say about a kernel: one row of schemas/tables/metrics/ each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schemas/tables/cause.h"

enum unit {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_NANOSECONDS,
    UNIT_BYTES_PER_SECOND,
    UNIT_PERCENT,
    UNIT_FRACTION,
};

enum worse { WORSE_HIGHER, WORSE_LOWER, WORSE_NEITHER };

/* Profiles store the key, so the numbers may change between releases. */
enum metric {
#define METRIC(name, ...) METRIC_##name,
#include "schemas/tables/metrics/all.def"
#undef METRIC
    METRIC_COUNT
};

struct metric_row {
    const char *key;
    enum unit unit;
    enum worse worse;
    const char *meaning;
};

extern const struct metric_row metric_table[METRIC_COUNT];

enum source { SOURCE_NONE, SOURCE_MEASURED, SOURCE_COMPILED, SOURCE_SIMULATED };
enum bound { BOUND_EXACT, BOUND_AT_MOST, BOUND_AT_LEAST, BOUND_ESTIMATE };

/*
 * A value with its source, or a cause for having none. Zeroed, it says nothing. A cause beside a
 * value says why the value is only a bound.
 */
struct figure {
    double value;
    uint8_t source;   /* enum source */
    uint8_t bound;    /* enum bound */
    uint16_t cause;   /* enum cause */
    double low, high; /* an estimate's range; both are 0 where none is known */
};

struct figures {
    struct figure of[METRIC_COUNT];
};

static inline struct figure figure_exact(double value, enum source source)
{
    return (struct figure){value, source, BOUND_EXACT, CAUSE_NONE};
}

static inline struct figure figure_bounded(double value, enum source source, enum bound bound)
{
    return (struct figure){value, source, bound, CAUSE_NONE};
}

static inline struct figure figure_missing(enum cause cause)
{
    return (struct figure){.cause = cause};
}

static inline bool figure_known(struct figure figure)
{
    return figure.source != SOURCE_NONE;
}

static inline bool figure_has_range(struct figure figure)
{
    return figure.high > 0;
}

/* The sum is only as sure as its terms, and is missing if either is. */
struct figure figure_sum(struct figure a, struct figure b);
/* These act on the value and on its range. */
struct figure figure_scaled(struct figure figure, double factor);
struct figure figure_divided(struct figure figure, double divisor);

/*
 * Sets shared_wavefronts and shared_conflicts from their four parts. Where loads and stores alone
 * were counted, they are lower bounds.
 */
void figures_total_shared(struct figures *figures);

/* For a sample that other launches need not repeat. A reader drops the mark if there were none. */
void figure_doubt_other_launches(struct figure *figure);
void figures_doubt_other_launches(struct figures *figures);

/* Give the cause to each of the cubin's, or the traffic's, figures that says nothing yet. */
void figures_miss_compiled(struct figures *figures, enum cause cause);
void figures_miss_traffic(struct figures *figures, enum cause cause);

/* Whether it describes a whole run, and not a kernel or a launch. Only comparisons hold these. */
static inline bool metric_is_per_run(enum metric metric)
{
    return metric == METRIC_TOTAL_DURATION_NS || metric == METRIC_LAUNCHES;
}

/* METRIC_COUNT for an unknown key. */
enum metric metric_from_key(const char *key);

/* The words of JSON and SQL. SOURCE_NONE and BOUND_EXACT are NULL, as is any unknown word. */
const char *unit_name(enum unit unit);
const char *worse_name(enum worse worse);
const char *source_name(enum source source);
const char *bound_name(enum bound bound);
enum source source_from_name(const char *name);
enum bound bound_from_name(const char *name);
