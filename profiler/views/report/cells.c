#include "profiler/views/report/cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/profile/rates.h"

static PRINTF_LIKE(2, 3) struct cell cell_printf(enum style style, const char *format, ...)
{
    struct cell cell = {.style = style};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cell.text, sizeof cell.text, format, arguments);
    va_end(arguments);
    return cell;
}

static struct cell keyed(double key, struct cell cell)
{
    cell.key = key;
    return cell;
}

static const struct cell missing = {MARK_MISSING, STYLE_DIM, true};

static const char *source_mark(struct figure figure)
{
    return figure.source == SOURCE_SIMULATED ? MARK_SIMULATED : "";
}

static const char *bound_mark(struct figure figure)
{
    return figure.bound == BOUND_AT_MOST ? "<=" : figure.bound == BOUND_AT_LEAST ? ">=" : "";
}

struct units metric_text(enum metric metric, double value)
{
    switch (metric_table[metric].unit) {
    case UNIT_BYTES:
        return units_bytes(value);
    case UNIT_NANOSECONDS:
        return units_duration(value);
    case UNIT_BYTES_PER_SECOND:
        return units_rate(value);
    case UNIT_PERCENT:
        return units_percent(value);
    case UNIT_FRACTION:
        return units_percent(100 * value);
    default:
        return units_number(value);
    }
}

struct units code_hash_text(uint64_t hash)
{
    struct units digits = {""};

    if (hash)
        snprintf(digits.text, sizeof digits.text, "%016" PRIx64, hash);
    return digits;
}

struct units ways_text(double ways)
{
    struct units ways_units;

    snprintf(ways_units.text, sizeof ways_units.text, "%.3g",
             ways < 10 ? round(10 * ways) / 10 : round(ways));
    return ways_units;
}

/* "~120-480 GB/s" */
static struct cell cell_range(enum metric metric, struct figure figure)
{
    struct units from = metric_text(metric, figure.low), to = metric_text(metric, figure.high);
    char *unit = strchr(from.text, ' ');

    if (unit && string_ends(to.text, unit))
        *unit = '\0';
    return cell_printf(STYLE_PLAIN, MARK_SIMULATED "%s-%s", from.text, to.text);
}

struct cell cell_figure(enum metric metric, struct figure figure)
{
    if (!figure_known(figure))
        return missing;
    if (cause_leaves_only_range(figure.cause) && figure_has_range(figure))
        return keyed(figure.value, cell_range(metric, figure));
    return keyed(figure.value,
                 cell_printf(STYLE_PLAIN, "%s%s%s", bound_mark(figure), source_mark(figure),
                             metric_text(metric, figure.value).text));
}

struct cell cell_metric(const struct variant *variant, enum metric metric)
{
    return metric == METRIC_DURATION_NS ? cell_median(variant)
                                        : cell_figure(metric, variant_figure(variant, metric));
}

struct cell cell_count(double count)
{
    return keyed(count, cell_printf(STYLE_PLAIN, "%s", units_count(count).text));
}

struct cell cell_provenance(const struct variant *variant, enum metric metric)
{
    static const char *const bounds[] = {
        [BOUND_EXACT] = "",
        [BOUND_AT_MOST] = " at most",
        [BOUND_AT_LEAST] = " at least",
        [BOUND_ESTIMATE] = " estimate",
    };
    struct figure figure = variant_figure(variant, metric);

    if (metric == METRIC_DURATION_NS && variant_timed_under_counters(variant))
        return cell_printf(STYLE_DIM, "measured under counters");
    if (figure_has_range(figure) && figure.low == figure.high && !cause_may_hide_work(figure.cause))
        return cell_printf(STYLE_DIM, "%s estimate", source_name(figure.source));
    if (figure_has_range(figure) && !cause_leaves_only_range(figure.cause))
        return cell_printf(STYLE_DIM, "%s, %s%s", source_name(figure.source),
                           cell_range(metric, figure).text + strlen(MARK_SIMULATED),
                           cause_may_hide_work(figure.cause) ? " or more" : "");
    if (figure_known(figure))
        return cell_printf(STYLE_DIM, "%s%s", source_name(figure.source), bounds[figure.bound]);
    if (!figure.cause)
        return (struct cell){0};
    return cell_printf(STYLE_DIM, "missing: %s", cause_table[figure.cause].id);
}

struct cell cell_shape(const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    if (!launches)
        return (struct cell){.missing = true};

    uint32_t shared = launches->dynamic_shared_bytes;
    double blocks = launches_blocks(launches);
    return keyed(blocks, cell_printf(STYLE_PLAIN, "%s, %s%s%s", units_shape(launches->grid).text,
                                     units_shape(launches->block).text, shared ? ", " : "",
                                     shared ? units_bytes(shared).text : ""));
}

struct cell cell_launches(const struct variant *variant)
{
    if (!variant->launches)
        return (struct cell){"0", STYLE_DIM, true};
    return cell_count((double)variant->launches->count);
}

struct cell cell_median(const struct variant *variant)
{
    struct figure duration = variant_figure(variant, METRIC_DURATION_NS);

    if (!figure_known(duration))
        return missing;
    return keyed(duration.value,
                 cell_printf(STYLE_PLAIN, "%s%s",
                             variant_timed_under_counters(variant) ? MARK_UNDER_COUNTERS : "",
                             units_duration(duration.value).text));
}

struct cell cell_time_share(const struct variant *variant)
{
    if (variant_total_ns(variant) == 0)
        return missing;

    double share = variant->launches->time_share;
    return keyed(share, cell_printf(STYLE_PLAIN, "%s", units_percent(100 * share).text));
}

struct cell cell_registers(const struct variant *variant)
{
    return cell_metric(variant, METRIC_REGISTERS);
}

struct cell cell_occupancy(const struct variant *variant)
{
    return cell_metric(variant, METRIC_OCCUPANCY);
}

static struct cell spills_text(const struct variant *variant)
{
    struct figure stores = variant_figure(variant, METRIC_SPILL_STORE_BYTES);
    double in_callees = variant_value(variant, METRIC_CALLEE_SPILL_STORE_BYTES);

    if (!figure_known(stores))
        return missing;
    if (variant_spill_bytes(variant) == 0)
        return cell_printf(STYLE_PLAIN, "none");
    if (in_callees > 0)
        return cell_printf(STYLE_BAD, "%s%.0f+%s%.0f B/thr", bound_mark(stores), stores.value,
                           bound_mark(variant_figure(variant, METRIC_CALLEE_SPILL_STORE_BYTES)),
                           in_callees);
    if (stores.value == 0 && variant_value(variant, METRIC_SHARED_SPILL_BYTES) > 0)
        return cell_printf(STYLE_WARNING, "to shared");
    return cell_printf(STYLE_BAD, "%s%s B/thr", bound_mark(stores), units_count(stores.value).text);
}

struct cell cell_spills(const struct variant *variant)
{
    return keyed(variant_spill_bytes(variant), spills_text(variant));
}

struct cell cell_conflicts(const struct variant *variant)
{
    static const char *const accesses[SITE_KIND_COUNT] = {
        [SITE_SHARED_LOAD] = "loads",
        [SITE_SHARED_STORE] = "stores",
        [SITE_SHARED_ATOMIC] = "atomics",
        [SITE_SHARED_COPY] = "copies",
    };
    struct conflicts worst = conflicts_worst(variant);
    struct figure all = variant_figure(variant, METRIC_SHARED_CONFLICTS);

    if (worst.significant)
        return keyed(worst.ways, cell_printf(worst.ways < 2 ? STYLE_WARNING : STYLE_BAD,
                                             "%s%s-way %s", source_mark(worst.count),
                                             ways_text(worst.ways).text, accesses[worst.access]));
    if (!figure_known(all))
        return missing;

    bool simulated = all.source == SOURCE_SIMULATED;

    /* What the simulator could not count may be most of the kernel's shared accesses. */
    if (simulated && all.bound == BOUND_AT_LEAST)
        return all.value > 0 ? cell_printf(STYLE_PLAIN, MARK_SIMULATED ">=%s",
                                           units_short_count(all.value).text)
                             : missing;

    /* Some blocks, or some kinds of access, were not counted. */
    bool partial = all.bound == BOUND_AT_LEAST ||
                   (simulated && all.bound != BOUND_EXACT &&
                    (variant->launches->skipped_blocks || cause_may_hide_work(all.cause)) &&
                    !launches_lack_shared_memory(variant->launches, variant->figures));

    return cell_printf(STYLE_PLAIN, "%s%s%s", source_mark(all), all.value > 0 ? "few" : "none",
                       partial ? " seen" : "");
}

struct cell cell_dram(const struct variant *variant)
{
    enum metric metric = METRIC_DRAM_BYTES_PER_SECOND;
    struct figure figure = variant_figure(variant, metric);

    if (figure.cause == CAUSE_SERVED_BY_CACHE)
        return cell_printf(STYLE_PLAIN, MARK_SIMULATED "from cache");
    if (figure.cause == CAUSE_FOOTPRINT_ONLY)
        return cell_printf(STYLE_PLAIN, MARK_SIMULATED "%s footprint",
                           units_bytes(variant_sum(variant, METRIC_FOOTPRINT_READ_BYTES,
                                                   METRIC_FOOTPRINT_WRITE_BYTES))
                               .text);
    if (!figure_known(figure)) {
        metric = METRIC_DRAM_READ_BYTES;
        figure = dram_bytes(variant->figures);
    }
    return cell_figure(metric, figure);
}

struct cell cell_peak(const struct variant *variant)
{
    struct figure percent = variant_figure(variant, METRIC_DRAM_PERCENT_OF_PEAK);

    if (!figure_known(percent))
        return (struct cell){.missing = true};
    return keyed(percent.value, cell_printf(STYLE_PLAIN, "%s", units_percent(percent.value).text));
}

struct cell cell_busiest(const struct variant *variant)
{
    struct figure percent = variant_figure(variant, METRIC_FLOOR_PERCENT_OF_DURATION);

    if (!variant->launches || !floor_is_known(&variant->launches->floor))
        return missing;

    const struct floor *floor = &variant->launches->floor;
    const char *name = floor_resource_name(floor, floor->busiest);

    if (figure_known(percent))
        return keyed(percent.value, cell_printf(STYLE_PLAIN, MARK_SIMULATED "%s %s", name,
                                                units_percent(percent.value).text));
    return keyed(floor_ns(floor), cell_printf(STYLE_PLAIN, MARK_SIMULATED "%s >=%s", name,
                                              units_duration(floor_ns(floor)).text));
}

struct cell cell_slowest_rank(const struct variant *variant)
{
    const struct launches *launches = variant->launches;
    const struct rank_times *slowest =
        launches ? ranks_slowest(launches->ranks, launches->rank_count) : NULL;

    if (!slowest)
        return (struct cell){.missing = true};
    if (launches->rank_count == 1)
        return cell_printf(STYLE_PLAIN, "%d alone", slowest->rank);
    double excess = ranks_excess(launches->ranks, launches->rank_count);
    if (excess < RANKS_LEVEL_WITHIN)
        return (struct cell){"level", STYLE_DIM, .missing = true};
    return keyed(excess, cell_printf(STYLE_PLAIN, "%d (%+.0f%%)", slowest->rank, 100 * excess));
}

const char *site_kind_text(enum site_kind kind)
{
    static const char *const texts[SITE_KIND_COUNT] = {
        [SITE_SPILL_STORE] = "spill store",     [SITE_SPILL_LOAD] = "spill load",
        [SITE_SHARED_LOAD] = "shared load",     [SITE_SHARED_STORE] = "shared store",
        [SITE_SHARED_ATOMIC] = "shared atomic", [SITE_SHARED_COPY] = "async copy",
        [SITE_GLOBAL_LOAD] = "global load",     [SITE_GLOBAL_STORE] = "global store",
        [SITE_GLOBAL_ATOMIC] = "global atomic", [SITE_LOCAL_LOAD] = "local load",
        [SITE_LOCAL_STORE] = "local store",
    };

    return texts[kind];
}

static struct cell cost_against_ideal(uint64_t cost, uint64_t ideal, const char *unit)
{
    double ratio = ideal > 0 ? (double)cost / (double)ideal : 1;

    if (cost <= ideal || ideal == 0)
        return cell_printf(STYLE_PLAIN, MARK_SIMULATED "%s %s%s%s", units_count((double)cost).text,
                           unit, units_plural((double)cost), ideal ? ", ideal" : "");
    return cell_printf(ratio < 2 ? STYLE_WARNING : STYLE_BAD, MARK_SIMULATED "%s %ss, %sx ideal",
                       units_count((double)cost).text, unit, ways_text(ratio).text);
}

struct cell cell_site_cost(const struct site_record *site)
{
    if (site->bytes > 0 && site->requests == 0)
        return cell_printf(site->in_loop ? STYLE_BAD : STYLE_WARNING, "%s B/thr%s",
                           units_count(site->bytes).text, site->in_loop ? ", in a loop" : "");
    if (site->wavefronts > 0)
        return cost_against_ideal(site->wavefronts,
                                  site->wavefronts - MIN(site->conflicts, site->wavefronts),
                                  "wavefront");
    return cost_against_ideal(site->sectors, site->ideal_sectors, "sector");
}
