#include "schemas/tables/metric.h"

#include "base/text.h"

const struct metric_row metric_table[METRIC_COUNT] = {
#define METRIC(name, key, unit, worse, meaning) {key, UNIT_##unit, WORSE_##worse, meaning},
#include "schemas/tables/metrics/all.def"
#undef METRIC
};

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
