#include "injection/bridge/figures.h"

#include <stddef.h>
#include <string.h>

#include "base/text.h"
#include "injection/bridge/work.h"
#include "schemas/tables/fix.h"

#define COUNTED(metric, traffic, member)                                    \
    {                                                                       \
        METRIC_##metric, SIM_##traffic, offsetof(struct sim_counts, member) \
    }

static const struct {
    enum metric metric;
    enum sim_traffic traffic;
    size_t offset;
} counted[] = {
    COUNTED(LOCAL_LOAD_REQUESTS, LOCAL_LOAD, requests),
    COUNTED(LOCAL_STORE_REQUESTS, LOCAL_STORE, requests),
    COUNTED(LOCAL_LOAD_SECTORS, LOCAL_LOAD, sectors),
    COUNTED(LOCAL_STORE_SECTORS, LOCAL_STORE, sectors),
    COUNTED(SHARED_LOAD_WAVEFRONTS, SHARED_LOAD, wavefronts),
    COUNTED(SHARED_STORE_WAVEFRONTS, SHARED_STORE, wavefronts),
    COUNTED(SHARED_LOAD_CONFLICTS, SHARED_LOAD, conflicts),
    COUNTED(SHARED_STORE_CONFLICTS, SHARED_STORE, conflicts),
    COUNTED(SHARED_ATOMIC_WAVEFRONTS, SHARED_ATOMIC, wavefronts),
    COUNTED(SHARED_ATOMIC_CONFLICTS, SHARED_ATOMIC, conflicts),
    COUNTED(SHARED_COPY_WAVEFRONTS, SHARED_ASYNC_COPY, wavefronts),
    COUNTED(SHARED_COPY_CONFLICTS, SHARED_ASYNC_COPY, conflicts),
    COUNTED(GLOBAL_LOAD_SECTORS, GLOBAL_LOAD, sectors),
    COUNTED(GLOBAL_STORE_SECTORS, GLOBAL_STORE, sectors),
};

/* The figures that are modelled from global requests. */
static const struct {
    enum metric metric;
    enum sim_traffic traffic;
} followers[] = {
    {METRIC_DRAM_READ_BYTES, SIM_GLOBAL_LOAD},
    {METRIC_DRAM_READ_BYTES, SIM_GLOBAL_ATOMIC},
    {METRIC_FOOTPRINT_READ_BYTES, SIM_GLOBAL_LOAD},
    {METRIC_FOOTPRINT_READ_BYTES, SIM_GLOBAL_ATOMIC},
    {METRIC_L2_READ_SECTORS, SIM_GLOBAL_LOAD},
    {METRIC_HOST_MEMORY_BYTES, SIM_GLOBAL_LOAD},
    {METRIC_HOST_MEMORY_BYTES, SIM_GLOBAL_STORE},
    {METRIC_DRAM_WRITE_BYTES, SIM_GLOBAL_STORE},
    {METRIC_DRAM_WRITE_BYTES, SIM_GLOBAL_ATOMIC},
    {METRIC_FOOTPRINT_WRITE_BYTES, SIM_GLOBAL_STORE},
    {METRIC_FOOTPRINT_WRITE_BYTES, SIM_GLOBAL_ATOMIC},
    {METRIC_L2_WRITE_SECTORS, SIM_GLOBAL_STORE},
    {METRIC_L2_WRITE_SECTORS, SIM_GLOBAL_ATOMIC},
};

static const enum bound bounds[] = {
    [SIM_EXACT] = BOUND_EXACT,
    [SIM_ESTIMATE] = BOUND_ESTIMATE,
    [SIM_AT_LEAST] = BOUND_AT_LEAST,
};

static const enum site_kind site_kinds[SIM_TRAFFIC_COUNT] = {
    [SIM_SHARED_LOAD] = SITE_SHARED_LOAD,     [SIM_SHARED_STORE] = SITE_SHARED_STORE,
    [SIM_SHARED_ATOMIC] = SITE_SHARED_ATOMIC, [SIM_SHARED_ASYNC_COPY] = SITE_SHARED_COPY,
    [SIM_GLOBAL_LOAD] = SITE_GLOBAL_LOAD,     [SIM_GLOBAL_STORE] = SITE_GLOBAL_STORE,
    [SIM_GLOBAL_ATOMIC] = SITE_GLOBAL_ATOMIC, [SIM_LOCAL_LOAD] = SITE_LOCAL_LOAD,
    [SIM_LOCAL_STORE] = SITE_LOCAL_STORE,
};

static enum cause why_inexact(const struct sim_result *result, enum sim_traffic traffic,
                              enum cause sampled)
{
    if (result->bounds[traffic] == SIM_EXACT)
        return CAUSE_NONE;
    if (result->bounds[traffic] == SIM_AT_LEAST && (result->unmodelled || result->has_unknown_cost))
        return CAUSE_UNCOUNTED_ACCESS;
    if (simulation_why_partial(result))
        return simulation_why_partial(result);
    if (result->sampled && result->ranges[traffic].is_open)
        return CAUSE_UNSEEN_BLOCKS;
    if (result->is_ptx && (result->bounds[traffic] == SIM_AT_LEAST || !result->sampled))
        return CAUSE_RAN_PTX;
    return result->sampled ? sampled : CAUSE_NONE;
}

static double count_at(const struct sim_counts *counts, size_t offset)
{
    return (double)*(const uint64_t *)((const char *)counts + offset);
}

/* Whether the code shows the count to be zero in the blocks that did not run, too. */
static bool is_proven_zero(const struct sim_result *result, enum sim_traffic traffic, size_t offset)
{
    const struct sim_range *range = &result->ranges[traffic];
    bool is_local = traffic == SIM_LOCAL_LOAD || traffic == SIM_LOCAL_STORE;

    if (count_at(&result->totals[traffic], offset) > 0 || result->was_cut_short ||
        (result->unmodelled && !is_local) ||
        (result->is_ptx && (is_local || result->totals[traffic].requests)))
        return false;
    if (offset == offsetof(struct sim_counts, conflicts))
        return !range->may_conflict;
    return !range->is_open && !result->totals[traffic].requests;
}

static struct figure counted_figure(const struct sim_result *result, enum sim_traffic traffic,
                                    size_t offset, enum cause sampled)
{
    const struct sim_range *range = &result->ranges[traffic];
    struct figure figure = {
        .value = count_at(&result->totals[traffic], offset),
        .source = SOURCE_SIMULATED,
        .bound = bounds[result->bounds[traffic]],
        .cause = why_inexact(result, traffic, sampled),
    };

    if (!result->sampled)
        return figure;
    if (is_proven_zero(result, traffic, offset))
        return figure_exact(0, SOURCE_SIMULATED);
    if (result->was_cut_short && !result->has_work_queue) {
        figure.value = count_at(&range->low, offset);
    } else if (figure.bound == BOUND_ESTIMATE) {
        figure.low = count_at(&range->low, offset);
        figure.high = count_at(&range->high, offset);
    }
    return figure;
}

static struct figure with_bytes(struct figure figure, uint64_t bytes)
{
    figure.value = (double)bytes;
    return figure;
}

static struct figure with_estimate(struct figure figure, struct sim_estimate estimate)
{
    figure.value =
        (double)(figure.cause == CAUSE_SHADOW_TOO_LONG || figure.cause == CAUSE_WORK_QUEUE
                     ? estimate.low_bytes
                     : estimate.bytes);
    if (figure.bound == BOUND_ESTIMATE) {
        figure.low = (double)estimate.low_bytes;
        figure.high = (double)estimate.high_bytes;
    }
    return figure;
}

/* Whether a block outside the sample may make requests that no sampled one gave a sign of. */
static bool may_hide(const struct sim_result *result, enum sim_traffic plain)
{
    return result->ranges[plain].may_hide_requests ||
           result->ranges[SIM_GLOBAL_ATOMIC].may_hide_requests;
}

static enum cause why_doubt_bytes(enum sim_doubt doubt, bool is_open)
{
    switch (doubt) {
    case SIM_NO_DOUBT:
        return is_open ? CAUSE_UNSEEN_BLOCKS : CAUSE_NONE;
    case SIM_UNPREDICTABLE:
        /* That range lets every request miss, which is a limit only if their number is known. */
        return is_open ? CAUSE_UNEVEN_WORK : CAUSE_UNPREDICTABLE_ADDRESSES;
    case SIM_UNEVEN_WORK:
        return CAUSE_UNEVEN_WORK;
    default:
        return CAUSE_TOO_FEW_BLOCKS;
    }
}

/* A figure of distinct bytes, but for its value. */
static struct figure distinct_bytes(const struct sim_result *result, bool is_open,
                                    enum cause sampled)
{
    struct figure figure = {.source = SOURCE_SIMULATED, .bound = bounds[result->dram_bound]};

    if (result->unmodelled)
        figure.cause = CAUSE_UNCOUNTED_ACCESS;
    else if (simulation_why_partial(result))
        figure.cause = simulation_why_partial(result);
    else if (result->sampled)
        figure.cause = why_doubt_bytes(result->dram.doubt, is_open) ?: sampled;
    return figure;
}

/* Where no block can make other requests, only a pointer from memory can lead somewhere new. */
static struct figure footprint(const struct sim_result *result, struct figure distinct,
                               struct sim_estimate bytes)
{
    bool may_stray = result->ranges[SIM_GLOBAL_LOAD].depends_on_data ||
                     result->ranges[SIM_GLOBAL_STORE].depends_on_data ||
                     result->ranges[SIM_GLOBAL_ATOMIC].depends_on_data;
    bool is_plain_sample =
        result->sampled && (!distinct.cause || distinct.cause == CAUSE_SAMPLED_BLOCKS);

    if (is_plain_sample && bytes.high_bytes == 0 && !may_stray)
        return figure_exact(0, SOURCE_SIMULATED);
    return with_estimate(distinct, bytes);
}

/* Traffic comes from a model of the cache, so it is never exact. */
static struct figure modelled(struct figure distinct)
{
    if (distinct.bound == BOUND_EXACT)
        distinct.bound = BOUND_ESTIMATE;
    return distinct;
}

static void set_dram_figures(const struct sim_result *result, enum cause sampled,
                             struct figures *figures)
{
    const struct sim_dram *dram = &result->dram;
    struct figure *of = figures->of;
    bool hides_reads = may_hide(result, SIM_GLOBAL_LOAD);
    bool hides_writes = may_hide(result, SIM_GLOBAL_STORE);
    struct figure read = distinct_bytes(result, hides_reads, sampled);
    struct figure written = distinct_bytes(result, hides_writes, sampled);
    struct figure both = distinct_bytes(result, hides_reads || hides_writes, sampled);

    of[METRIC_FOOTPRINT_READ_BYTES] = footprint(result, read, dram->footprint_read);
    of[METRIC_FOOTPRINT_WRITE_BYTES] = footprint(result, written, dram->footprint_written);
    of[METRIC_HOST_MEMORY_BYTES] = footprint(result, both, dram->host);
    of[METRIC_DRAM_READ_BYTES] = with_estimate(modelled(read), dram->read);
    of[METRIC_DRAM_WRITE_BYTES] = with_estimate(modelled(written), dram->written);
    if (result->sampled && !simulation_why_partial(result)) {
        of[METRIC_DRAM_BYTES_LOW] =
            with_bytes(modelled(both), dram->read.low_bytes + dram->written.low_bytes);
        of[METRIC_DRAM_BYTES_HIGH] =
            with_bytes(modelled(both), dram->read.high_bytes + dram->written.high_bytes);
    }
}

void simulation_describe(const struct sim_result *result, enum executed executed,
                         enum cause sampled, struct sample_record *sample)
{
    struct figures *figures = &sample->figures;

    sample->simulation = (struct simulation_record){executed, result->blocks_run};
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        figures->of[counted[i].metric] =
            counted_figure(result, counted[i].traffic, counted[i].offset, sampled);
    figures_total_shared(figures);
    set_dram_figures(result, sampled, figures);
    simulation_work(result, sampled, figures);
}

static enum site_kind site_kind(const struct sim_site *site)
{
    if (site->is_spill && site->traffic == SIM_LOCAL_LOAD)
        return SITE_SPILL_LOAD;
    if (site->is_spill && site->traffic == SIM_LOCAL_STORE)
        return SITE_SPILL_STORE;
    return site_kinds[site->traffic];
}

/* The callers of the site's own line, which may lie some way up the chain. NULL without any. */
static const char *list_callers(const struct sim_site *site, struct arena *arena)
{
    const struct sim_location *at = site->location;
    struct text callers = {0};

    while (at && (at->file != site->file || at->line != site->line))
        at = at->inlined_at;
    while (at && (at = at->inlined_at))
        text_printf(&callers, "%s%s:%u", callers.length ? "\n" : "", at->file ?: "?", at->line);

    const char *list = callers.length ? arena_strdup(arena, callers.data) : NULL;

    text_free(&callers);
    return list;
}

static void write_fix(struct text *lines, const struct sim_layout_trial *replay, enum fix_kind kind,
                      struct sim_fix fix)
{
    if (fix.wavefronts)
        fix_write(lines, &(struct fix){kind, replay->tile, fix.layout, replay->wavefronts,
                                       fix.wavefronts});
}

static void add_replay(struct site_record *site, const struct sim_layout_trial *replay,
                       struct arena *arena)
{
    struct lane_addresses addresses = {.active = replay->lanes};
    bool swizzle_wins = replay->swizzle.wavefronts < replay->pad.wavefronts;
    struct text text = {0};

    memcpy(addresses.of, replay->addresses, sizeof addresses.of);
    lane_addresses_write(&text, &addresses);
    site->lane_addresses = arena_strdup(arena, text.data);
    text_clear(&text);
    if (swizzle_wins)
        write_fix(&text, replay, FIX_SWIZZLE, replay->swizzle);
    write_fix(&text, replay, FIX_PAD, replay->pad);
    if (!swizzle_wins)
        write_fix(&text, replay, FIX_SWIZZLE, replay->swizzle);
    if (!text.length)
        write_fix(&text, replay, FIX_NONE, (struct sim_fix){.wavefronts = replay->wavefronts});
    site->fixes = text.length ? arena_strdup(arena, text.data) : NULL;
    text_free(&text);
}

struct site_record *simulation_sites(const struct sim_result *result, struct arena *arena)
{
    struct site_record *sites = arena_new(arena, struct site_record, result->site_count + 1);

    for (size_t i = 0; sites && i < result->site_count; i++) {
        const struct sim_site *site = &result->sites[i];

        sites[i] = (struct site_record){
            .kind = site_kind(site),
            .file = site->file,
            .line = site->line,
            .inlined_at = list_callers(site, arena),
            .instruction = site->instruction,
            .ptx_line = site->ptx_line,
            .width_bytes = site->lane_bytes,
            .requests = site->counts.requests,
            .wavefronts = site->counts.wavefronts,
            .conflicts = site->counts.conflicts,
            .sectors = site->counts.sectors,
            .ideal_sectors = site->counts.ideal_sectors,
            .has_stride = site->has_stride,
            .stride_bytes = site->stride_bytes,
            .reread_bytes = site->reread_bytes,
            .in_host_memory = site->in_host_memory,
            .is_unpredictable = site->is_unpredictable,
        };
        if (site->replay)
            add_replay(&sites[i], site->replay, arena);
    }
    return sites;
}

/* Whether the figure would change with what is in device memory. The totals of shared aside. */
static bool follows_data(const struct sim_result *result, enum metric metric)
{
    bool follows = simulation_work_follows_data(result, metric);

    for (size_t i = 0; i < COUNT_OF(counted); i++) {
        const struct sim_range *range = &result->ranges[counted[i].traffic];
        bool is_conflicts = counted[i].offset == offsetof(struct sim_counts, conflicts);

        follows |= counted[i].metric == metric && range->depends_on_data &&
                   (range->may_conflict || !is_conflicts);
    }
    for (size_t i = 0; i < COUNT_OF(followers); i++)
        follows |=
            followers[i].metric == metric && result->ranges[followers[i].traffic].depends_on_data;
    return follows;
}

void simulation_doubt_other_launches(const struct sim_result *result, struct figures *figures)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct figure *figure = &figures->of[metric];

        if (!follows_data(result, metric))
            continue;
        if (result->follows_atomics && figure->bound == BOUND_EXACT)
            figure->bound = BOUND_ESTIMATE;
        figure_doubt_other_launches(figure);
    }
    figures_total_shared(figures);
}

/* Of requests that data decided on, the model of DRAM has seen the wrong ones. */
static bool is_spoilt(const struct sim_result *result, enum metric metric)
{
    for (size_t i = 0; i < COUNT_OF(followers); i++)
        if (followers[i].metric == metric && metric_table[metric].unit == UNIT_BYTES &&
            result->ranges[followers[i].traffic].has_ignored)
            return true;
    return false;
}

void simulation_leave_out_data(const struct sim_result *result, struct figures *figures)
{
    struct figure *of = figures->of;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        double least = figure_has_range(of[metric]) ? of[metric].low : of[metric].value;

        if (figure_known(of[metric]) && follows_data(result, metric))
            of[metric] = (struct figure){is_spoilt(result, metric) ? 0 : least, SOURCE_SIMULATED,
                                         BOUND_AT_LEAST, CAUSE_SHADOW_NEEDS_DATA};
    }
    figures_total_shared(figures);
    of[METRIC_DRAM_BYTES_LOW] = of[METRIC_DRAM_BYTES_HIGH] = (struct figure){0};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (of[metric].cause == CAUSE_SHADOW_NEEDS_DATA && of[metric].value == 0)
            of[metric] = figure_missing(CAUSE_SHADOW_NEEDS_DATA);
}
