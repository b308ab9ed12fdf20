#include "analysis/profile/traffic.h"

#include <math.h>

#include "analysis/profile/rates.h"
#include "base/text.h"

static void add_simulation(struct simulation_record *whole, const struct simulation_record *sample)
{
    if (whole->executed != EXECUTED_PTX && sample->executed != EXECUTED_NOTHING)
        whole->executed = sample->executed;
    whole->blocks_sampled = MAX(whole->blocks_sampled, sample->blocks_sampled);
}

/* The range was of both directions together, and all of its doubt may lie in one. */
static struct figure as_footprint(const struct figure *of, enum metric own, enum metric other)
{
    struct figure footprint = of[own];

    footprint.cause = footprint.cause == CAUSE_UNKNOWN_TO_READER ? CAUSE_NONE : footprint.cause;
    if (figure_known(of[METRIC_DRAM_BYTES_LOW]) && footprint.value > 0) {
        footprint.low = MAX(of[METRIC_DRAM_BYTES_LOW].value - of[other].value, 0);
        footprint.high = of[METRIC_DRAM_BYTES_HIGH].value - of[other].value;
    }
    return footprint;
}

/* Before it had a cache model, the simulator stored footprints under the keys of DRAM traffic. */
static void rename_footprints(struct figure *of)
{
    of[METRIC_FOOTPRINT_READ_BYTES] =
        as_footprint(of, METRIC_DRAM_READ_BYTES, METRIC_DRAM_WRITE_BYTES);
    of[METRIC_FOOTPRINT_WRITE_BYTES] =
        as_footprint(of, METRIC_DRAM_WRITE_BYTES, METRIC_DRAM_READ_BYTES);
    of[METRIC_DRAM_READ_BYTES] = of[METRIC_DRAM_WRITE_BYTES] = figure_missing(CAUSE_FOOTPRINT_ONLY);
    of[METRIC_DRAM_BYTES_LOW] = of[METRIC_DRAM_BYTES_HIGH] = (struct figure){0};
}

bool traffic_add_sample(struct traffic *traffic, const struct sample_row *sample,
                        const struct figures *figures)
{
    struct figures renamed;

    if (sample->simulation.executed != EXECUTED_NOTHING &&
        !figure_known(figures->of[METRIC_FOOTPRINT_READ_BYTES]) &&
        figure_known(figures->of[METRIC_DRAM_READ_BYTES])) {
        renamed = *figures;
        rename_footprints(renamed.of);
        figures = &renamed;
    }
    add_simulation(&traffic->simulation, &sample->simulation);
    return means_add(sample->source == SOURCE_MEASURED ? &traffic->measured : &traffic->simulated,
                     sample, figures);
}

/* The copies that unrolling makes of an instruction share a key, unless they behave differently. */
static void describe_site(struct text *key, const struct site_record *site)
{
    const int64_t numbers[] = {
        site->kind,
        site->line,
        site->width_bytes,
        site->has_stride,
        site->stride_bytes,
        site->conflicts > 0,
        site->sectors > site->ideal_sectors,
    };
    const char *const words[] = {site->file, site->inlined_at, site->instruction};

    text_append(key, numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        text_add(key, words[i] ? words[i] : "");
        text_append(key, "", 1);
    }
}

static struct site_sums *find_site(struct traffic *traffic, const struct site_record *site,
                                   struct arena *arena)
{
    struct text key = {0};

    describe_site(&key, site);
    struct map_entry *known =
        key.failed ? NULL : map_insert(&traffic->site_index, key.data, key.length);
    text_free(&key);
    if (known && known->number == 0) {
        struct site_sums fresh = {*site};

        fresh.site.file = arena_strdup(arena, site->file);
        fresh.site.inlined_at = arena_strdup(arena, site->inlined_at);
        fresh.site.instruction = arena_strdup(arena, site->instruction);
        fresh.site.lane_addresses = fresh.site.fixes = NULL;
        if (!array_push(&traffic->sites, fresh))
            return NULL;
        known->number = traffic->sites.count;
    }
    return known ? &traffic->sites.items[known->number - 1] : NULL;
}

bool traffic_add_site(struct traffic *traffic, const struct sample_row *sample,
                      const struct site_record *site, struct arena *arena)
{
    struct site_sums *sums = find_site(traffic, site, arena);
    double share = means_share(&traffic->simulated, sample, traffic->launches);

    if (!sums)
        return false;
    if (site->lane_addresses && site->conflicts > sums->replayed_conflicts) {
        sums->replayed_conflicts = site->conflicts;
        sums->site.lane_addresses = arena_strdup(arena, site->lane_addresses);
        sums->site.fixes = arena_strdup(arena, site->fixes);
    }
    sums->requests += share * (double)site->requests;
    sums->wavefronts += share * (double)site->wavefronts;
    sums->conflicts += share * (double)site->conflicts;
    sums->sectors += share * (double)site->sectors;
    sums->ideal_sectors += share * (double)site->ideal_sectors;
    sums->reread_bytes += share * (double)site->reread_bytes;
    sums->site.in_host_memory |= site->in_host_memory;
    sums->site.is_unpredictable |= site->is_unpredictable;
    return true;
}

static uint64_t whole(double count)
{
    return (uint64_t)fmin(round(count), 0x1p62);
}

static void apply_sites(struct traffic *traffic, struct arena *arena, struct launches *launches)
{
    if (!traffic->mean_sites && traffic->sites.count > 0)
        traffic->mean_sites = arena_new(arena, struct site_record, traffic->sites.count);
    if (!traffic->mean_sites)
        return;
    launches->sites = traffic->mean_sites;
    array_each (sums, &traffic->sites) {
        struct site_record *site = &traffic->mean_sites[launches->site_count++];

        *site = sums->site;
        site->requests = whole(sums->requests);
        site->wavefronts = whole(sums->wavefronts);
        site->conflicts = whole(sums->conflicts);
        site->sectors = whole(sums->sectors);
        site->ideal_sectors = whole(sums->ideal_sectors);
        site->reread_bytes = whole(sums->reread_bytes);
    }
}

/* The simulator is the last resort, so where both fail, its cause is the one that has a fix. */
static struct figure best_of(struct figure measured, struct figure simulated)
{
    return !figure_known(measured) && (figure_known(simulated) || simulated.cause) ? simulated
                                                                                   : measured;
}

/* The kinds of shared access that counters leave out, and that profiles once had only as sites. */
static const struct {
    enum site_kind kind;
    enum metric wavefronts, conflicts;
} other_accesses[] = {
    {SITE_SHARED_ATOMIC, METRIC_SHARED_ATOMIC_WAVEFRONTS, METRIC_SHARED_ATOMIC_CONFLICTS},
    {SITE_SHARED_COPY, METRIC_SHARED_COPY_WAVEFRONTS, METRIC_SHARED_COPY_CONFLICTS},
};

static struct site_sums sum_sites(const struct traffic *traffic, enum site_kind kind)
{
    struct site_sums total = {0};

    array_each (sums, &traffic->sites) {
        if (sums->site.kind == kind) {
            total.wavefronts += sums->wavefronts;
            total.conflicts += sums->conflicts;
        }
    }
    return total;
}

static void count_from_sites(const struct traffic *traffic, struct figures *simulated)
{
    struct figure *of = simulated->of, like = of[METRIC_SHARED_STORE_CONFLICTS];

    for (size_t i = 0; i < COUNT_OF(other_accesses); i++) {
        if (traffic->sites.count == 0 || !figure_known(like) ||
            figure_known(of[other_accesses[i].conflicts]) || of[other_accesses[i].wavefronts].cause)
            continue;

        struct site_sums total = sum_sites(traffic, other_accesses[i].kind);

        of[other_accesses[i].wavefronts] = of[other_accesses[i].conflicts] = like;
        of[other_accesses[i].wavefronts].value = total.wavefronts;
        of[other_accesses[i].conflicts].value = total.conflicts;
        figures_total_shared(simulated);
    }
}

/*
 * A kernel without shared memory has no atomics or copies there, counted or not. Where nothing was
 * sampled, they are missing for the same reason as loads are.
 */
static void explain_other_accesses(const struct launches *launches, struct figures *figures)
{
    struct figure *of = figures->of;
    bool ruled_out = launches->sampled > 0 && launches_lack_shared_memory(launches, figures);
    enum cause cause =
        launches->sampled ? CAUSE_NOT_COUNTED : of[METRIC_SHARED_LOAD_CONFLICTS].cause;

    for (size_t i = 0; i < COUNT_OF(other_accesses); i++) {
        struct figure *conflicts = &of[other_accesses[i].conflicts];

        if (figure_known(*conflicts))
            continue;
        if (ruled_out)
            *conflicts = figure_exact(0, SOURCE_COMPILED);
        else if (!conflicts->cause)
            *conflicts = figure_missing(cause);
        of[other_accesses[i].wavefronts] = *conflicts;
    }
}

/* Format 1 does not say how many blocks ran, but has ranges only where some did not. */
static bool skipped_blocks(const struct launches *launches, const struct figures *simulated)
{
    if (launches->simulation.blocks_sampled == 0)
        return figure_has_range(simulated->of[METRIC_FOOTPRINT_READ_BYTES]) ||
               figure_has_range(simulated->of[METRIC_FOOTPRINT_WRITE_BYTES]);
    return (double)launches->simulation.blocks_sampled < launches_blocks(launches);
}

static void apply_samples(const struct traffic *traffic, struct arena *arena,
                          struct launches *launches, struct figures *figures)
{
    bool was_measured = means_launches(&traffic->measured) > 0, has_both = false;
    const struct means *chosen = was_measured ? &traffic->measured : &traffic->simulated;
    struct figures simulated, displaced = {0};

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        simulated.of[metric] = means_figure(&traffic->simulated, metric, traffic->launches);
    count_from_sites(traffic, &simulated);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct figure measured = means_figure(&traffic->measured, metric, traffic->launches);
        struct figure best = best_of(measured, simulated.of[metric]);

        if (figure_known(measured) && figure_known(simulated.of[metric])) {
            displaced.of[metric] = simulated.of[metric];
            has_both = true;
        }
        bool explains = best.cause && metric != METRIC_DURATION_NS && !figures->of[metric].cause;
        if (!figure_known(figures->of[metric]) && (figure_known(best) || explains))
            figures->of[metric] = best;
    }
    if (has_both)
        launches->simulated = arena_copy(arena, &displaced, sizeof displaced);
    if (!was_measured)
        launches->counters_cause =
            means_figure(&traffic->measured, METRIC_SHARED_LOAD_CONFLICTS, traffic->launches).cause;
    launches->sampled = whole(means_launches(chosen));
    launches->sampled_cold = means_are_cold(chosen);
    launches->mixes_first = means_mix_unlike_first(chosen, METRIC_DRAM_READ_BYTES) ||
                            means_mix_unlike_first(chosen, METRIC_DRAM_WRITE_BYTES);
    launches->simulation = traffic->simulation;
    launches->skipped_blocks = skipped_blocks(launches, &simulated);
}

bool traffic_apply(struct traffic *traffic, struct arena *arena, struct launches *launches,
                   struct figures *figures)
{
    struct figure counted_duration = {0};

    if (traffic) {
        apply_samples(traffic, arena, launches, figures);
        apply_sites(traffic, arena, launches);
        counted_duration = means_figure(&traffic->measured, METRIC_DURATION_NS, traffic->launches);
    }
    figures_miss_traffic(figures, launches->sampled ? CAUSE_NOT_COUNTED : CAUSE_NO_SAMPLE);
    explain_other_accesses(launches, figures);
    figures_total_shared(figures);
    rates_derive(figures, launches, counted_duration);
    floor_derive(figures, launches);
    return !arena->failed;
}

void traffic_free(struct traffic *traffic)
{
    if (!traffic)
        return;
    means_free(&traffic->measured);
    means_free(&traffic->simulated);
    array_free(&traffic->sites);
    map_free(&traffic->site_index);
    free(traffic);
}
