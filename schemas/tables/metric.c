#include "schemas/tables/metric.h"

#include "base/text.h"

const struct metric_row metric_table[METRIC_COUNT] = {
#define METRIC(name, key, unit, worse, meaning) {key, UNIT_##unit, WORSE_##worse, meaning},
#include "schemas/tables/metrics/all.def"
#undef METRIC
};

static enum bound bound_of_sum(struct figure a, struct figure b)
{
    if (a.source != b.source)
        return BOUND_ESTIMATE;
    if (a.bound == BOUND_EXACT || a.bound == b.bound)
        return b.bound;
    /* What one part leaves out may be far more than the other part's error. */
    if ((a.bound == BOUND_AT_LEAST && b.bound == BOUND_ESTIMATE) ||
        (a.bound == BOUND_ESTIMATE && b.bound == BOUND_AT_LEAST))
        return BOUND_AT_LEAST;
    return b.bound == BOUND_EXACT ? a.bound : BOUND_ESTIMATE;
}

static bool is_exactly_zero(struct figure figure)
{
    return figure.bound == BOUND_EXACT && figure.value == 0 && !figure.cause;
}

/* A zero that was seen in every sample has a range too, of no width. */
static bool has_known_ends(struct figure figure)
{
    return figure.bound == BOUND_EXACT || figure_has_range(figure) ||
           (figure.value == 0 && figure.cause == CAUSE_UNSEEN_LAUNCHES);
}

/* An exact figure is its own range. */
static struct figure with_range_if_exact(struct figure figure)
{
    if (figure.bound == BOUND_EXACT)
        figure.low = figure.high = figure.value;
    return figure;
}

struct figure figure_sum(struct figure a, struct figure b)
{
    if (!figure_known(a) || !figure_known(b))
        return figure_missing(figure_known(a) ? b.cause : a.cause);
    if (is_exactly_zero(b))
        return a;
    if (is_exactly_zero(a))
        return b;

    struct figure sum = {
        .value = a.value + b.value,
        .source = b.source == SOURCE_SIMULATED ? b.source : a.source,
        .bound = bound_of_sum(a, b),
        .cause = a.cause && !cause_may_hide_work(b.cause) ? a.cause : b.cause,
    };

    bool has_range = has_known_ends(a) && has_known_ends(b);

    a = with_range_if_exact(a);
    b = with_range_if_exact(b);
    if (sum.bound == BOUND_ESTIMATE && has_range) {
        sum.low = a.low + b.low;
        sum.high = a.high + b.high;
    }
    return sum;
}

struct figure figure_scaled(struct figure figure, double factor)
{
    figure.value *= factor;
    figure.low *= factor;
    figure.high *= factor;
    return figure;
}

struct figure figure_divided(struct figure figure, double divisor)
{
    figure.value /= divisor;
    figure.low /= divisor;
    figure.high /= divisor;
    return figure;
}

static struct figure plus_if_counted(struct figure total, struct figure part)
{
    if (figure_known(part))
        return figure_sum(total, part);
    if (!figure_known(total))
        return total;
    return (struct figure){total.value, total.source, BOUND_AT_LEAST, part.cause};
}

static struct figure shared_total(const struct figure *of, enum metric loads, enum metric stores,
                                  enum metric atomics, enum metric copies)
{
    struct figure total = figure_sum(of[loads], of[stores]);

    /* The part that is missing comes last, so that the total keeps its bound. */
    if (figure_known(of[atomics]))
        return plus_if_counted(figure_sum(total, of[atomics]), of[copies]);
    return plus_if_counted(plus_if_counted(total, of[copies]), of[atomics]);
}

void figures_total_shared(struct figures *figures)
{
    struct figure *of = figures->of;

    of[METRIC_SHARED_WAVEFRONTS] =
        shared_total(of, METRIC_SHARED_LOAD_WAVEFRONTS, METRIC_SHARED_STORE_WAVEFRONTS,
                     METRIC_SHARED_ATOMIC_WAVEFRONTS, METRIC_SHARED_COPY_WAVEFRONTS);
    of[METRIC_SHARED_CONFLICTS] =
        shared_total(of, METRIC_SHARED_LOAD_CONFLICTS, METRIC_SHARED_STORE_CONFLICTS,
                     METRIC_SHARED_ATOMIC_CONFLICTS, METRIC_SHARED_COPY_CONFLICTS);
}

void figure_doubt_other_launches(struct figure *figure)
{
    if (figure_known(*figure) && figure->source != SOURCE_COMPILED &&
        figure->bound != BOUND_AT_LEAST && (!figure->cause || figure->cause == CAUSE_RAN_PTX))
        figure->cause = CAUSE_UNSEEN_LAUNCHES;
}

void figures_doubt_other_launches(struct figures *figures)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric != METRIC_DURATION_NS)
            figure_doubt_other_launches(&figures->of[metric]);
}

static void miss(struct figures *figures, const enum metric *metrics, size_t count,
                 enum cause cause)
{
    for (size_t i = 0; i < count; i++) {
        struct figure *figure = &figures->of[metrics[i]];

        if (!figure_known(*figure) && !figure->cause)
            *figure = figure_missing(cause);
    }
}

void figures_miss_compiled(struct figures *figures, enum cause cause)
{
    static const enum metric compiled[] = {
        METRIC_REGISTERS,         METRIC_STACK_BYTES,      METRIC_SHARED_BYTES,
        METRIC_SPILL_STORE_BYTES, METRIC_SPILL_LOAD_BYTES, METRIC_OCCUPANCY,
    };

    miss(figures, compiled, COUNT_OF(compiled), cause);
}

void figures_miss_traffic(struct figures *figures, enum cause cause)
{
    static const enum metric traffic[] = {
        METRIC_LOCAL_LOAD_REQUESTS,   METRIC_LOCAL_STORE_REQUESTS,   METRIC_LOCAL_LOAD_SECTORS,
        METRIC_LOCAL_STORE_SECTORS,   METRIC_SHARED_LOAD_WAVEFRONTS, METRIC_SHARED_STORE_WAVEFRONTS,
        METRIC_SHARED_LOAD_CONFLICTS, METRIC_SHARED_STORE_CONFLICTS, METRIC_GLOBAL_LOAD_SECTORS,
        METRIC_GLOBAL_STORE_SECTORS,  METRIC_DRAM_READ_BYTES,        METRIC_DRAM_WRITE_BYTES,
    };

    miss(figures, traffic, COUNT_OF(traffic), cause);
}

enum metric metric_from_key(const char *key)
{
    enum metric metric = 0;

    while (metric < METRIC_COUNT && !string_equal(metric_table[metric].key, key))
        metric++;
    return metric;
}

const char *unit_name(enum unit unit)
{
    static const char *const names[] = {
        [UNIT_COUNT] = "count",     [UNIT_BYTES] = "bytes",
        [UNIT_NANOSECONDS] = "ns",  [UNIT_BYTES_PER_SECOND] = "bytes/s",
        [UNIT_PERCENT] = "percent", [UNIT_FRACTION] = "fraction",
    };

    return names[unit];
}

const char *worse_name(enum worse worse)
{
    static const char *const names[] = {
        [WORSE_HIGHER] = "higher",
        [WORSE_LOWER] = "lower",
        [WORSE_NEITHER] = "neither",
    };

    return names[worse];
}

static const char *const source_names[] = {
    [SOURCE_MEASURED] = "measured",
    [SOURCE_COMPILED] = "compiled",
    [SOURCE_SIMULATED] = "simulated",
};

static const char *const bound_names[] = {
    [BOUND_AT_MOST] = "at_most",
    [BOUND_AT_LEAST] = "at_least",
    [BOUND_ESTIMATE] = "estimate",
};

const char *source_name(enum source source)
{
    return source_names[source];
}

const char *bound_name(enum bound bound)
{
    return bound_names[bound];
}

enum source source_from_name(const char *name)
{
    return MAX(string_index(source_names, COUNT_OF(source_names), name), SOURCE_NONE);
}

enum bound bound_from_name(const char *name)
{
    return MAX(string_index(bound_names, COUNT_OF(bound_names), name), BOUND_EXACT);
}
