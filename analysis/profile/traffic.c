#include "analysis/profile/traffic.h"

#include <math.h>

#include "base/text.h"

/* A first launch that later ones repeated exactly stands for those later, warm ones. */
static bool is_warm(const struct sample_row *sample)
{
    return !sample->cold || sample->weight > 1;
}

static double weight_of(const struct sample_row *sample)
{
    return (double)(sample->weight - (sample->cold && is_warm(sample)));
}

static enum bound combine_bounds(enum bound a, enum bound b)
{
    if (a == BOUND_EXACT || b == BOUND_EXACT)
        return MAX(a, b);
    return a == b ? a : BOUND_ESTIMATE;
}

static void mean_add(struct mean *mean, const struct sample_row *sample, struct figure figure)
{
    if (!figure_known(figure)) {
        if (mean->weight == 0 && !mean->cause)
            mean->cause = figure.cause;
        return;
    }
    if (mean->warm && !is_warm(sample))
        return;
    if (mean->weight == 0 || mean->warm != is_warm(sample))
        *mean = (struct mean){.source = figure.source, .warm = is_warm(sample)};
    mean->sum += figure.value * weight_of(sample);
    mean->weight += weight_of(sample);
    mean->bound = combine_bounds(mean->bound, figure.bound);
    mean->cause = mean->cause ? mean->cause : figure.cause;
}

static struct figure mean_figure(const struct mean *mean)
{
    if (mean->weight == 0)
        return figure_missing(mean->cause);
    return (struct figure){mean->sum / mean->weight, mean->source, mean->bound, mean->cause};
}

static void add_simulation(struct simulation_record *whole, const struct simulation_record *sample,
                           struct arena *arena)
{
    if (whole->executed != EXECUTED_PTX && sample->executed != EXECUTED_NOTHING)
        whole->executed = sample->executed;
    if (sample->blocks_sampled <= whole->blocks_sampled)
        return;
    whole->blocks_sampled = sample->blocks_sampled;
    whole->limiter = arena_strdup(arena, sample->limiter);
}

void traffic_add_sample(struct traffic *traffic, const struct sample_row *sample,
                        const struct figures *figures, struct arena *arena)
{
    bool measured = sample->source == SOURCE_MEASURED, has_values = false;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        mean_add(measured ? &traffic->measured[metric] : &traffic->simulated[metric], sample,
                 figures->of[metric]);
        has_values |= figure_known(figures->of[metric]);
    }
    if (!measured && has_values)
        mean_add(&traffic->site_samples, sample, figure_exact(1, SOURCE_SIMULATED));
    add_simulation(&traffic->simulation, &sample->simulation, arena);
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

static struct site_mean *find_site(struct traffic *traffic, const struct site_record *site,
                                   struct arena *arena)
{
    struct text key = {0};

    describe_site(&key, site);
    struct map_entry *known =
        key.failed ? NULL : map_insert(&traffic->site_index, key.data, key.length);
    text_free(&key);
    if (known && known->number == 0) {
        struct site_mean fresh = {*site};

        fresh.site.file = arena_strdup(arena, site->file);
        fresh.site.inlined_at = arena_strdup(arena, site->inlined_at);
        fresh.site.instruction = arena_strdup(arena, site->instruction);
        fresh.site.lane_addresses = arena_strdup(arena, site->lane_addresses);
        fresh.site.fixes = arena_strdup(arena, site->fixes);
        if (!array_push(&traffic->sites, fresh))
            return NULL;
        known->number = traffic->sites.count;
    }
    return known ? &traffic->sites.items[known->number - 1] : NULL;
}

bool traffic_add_site(struct traffic *traffic, const struct sample_row *sample,
                      const struct site_record *site, struct arena *arena)
{
    if (traffic->site_samples.weight == 0 || traffic->site_samples.warm != is_warm(sample))
        return true;

    struct site_mean *mean = find_site(traffic, site, arena);
    double share = weight_of(sample) / traffic->site_samples.weight;
    if (!mean)
        return false;
    mean->requests += share * (double)site->requests;
    mean->wavefronts += share * (double)site->wavefronts;
    mean->conflicts += share * (double)site->conflicts;
    mean->sectors += share * (double)site->sectors;
    mean->ideal_sectors += share * (double)site->ideal_sectors;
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
    array_each (mean, &traffic->sites) {
        struct site_record *site = &traffic->mean_sites[launches->site_count++];

        *site = mean->site;
        site->requests = whole(mean->requests);
        site->wavefronts = whole(mean->wavefronts);
        site->conflicts = whole(mean->conflicts);
        site->sectors = whole(mean->sectors);
        site->ideal_sectors = whole(mean->ideal_sectors);
    }
}

/* The simulator is the last resort, so where both fail, its cause is the one that has a fix. */
static struct figure best_of(struct figure measured, struct figure simulated)
{
    return !figure_known(measured) && (figure_known(simulated) || simulated.cause) ? simulated
                                                                                   : measured;
}

static void apply_samples(const struct traffic *traffic, struct arena *arena,
                          struct launches *launches, struct figures *figures)
{
    const struct mean *chosen = &traffic->site_samples;
    struct figures displaced = {0};
    bool has_both = false;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct figure measured = mean_figure(&traffic->measured[metric]);
        struct figure simulated = mean_figure(&traffic->simulated[metric]);
        struct figure best = best_of(measured, simulated);

        if (figure_known(measured))
            chosen = &traffic->measured[metric];
        if (figure_known(measured) && figure_known(simulated)) {
            displaced.of[metric] = simulated;
            has_both = true;
        }
        bool explains = best.cause && metric != METRIC_DURATION_NS && !figures->of[metric].cause;
        if (!figure_known(figures->of[metric]) && (figure_known(best) || explains))
            figures->of[metric] = best;
    }
    if (has_both)
        launches->simulated = arena_copy(arena, &displaced, sizeof displaced);
    if (chosen == &traffic->site_samples)
        launches->counters_cause = traffic->measured[METRIC_SHARED_LOAD_CONFLICTS].cause;
    launches->simulation = traffic->simulation;
    launches->sampled = whole(chosen->weight);
    launches->sampled_cold = chosen->weight > 0 && !chosen->warm;
}

/*
 * Counters give bytes and a time for the same launches. Simulated bytes are a footprint, set
 * against the traced time, so their rate is never more than an estimate.
 */
static struct figure dram_rate(const struct figures *figures, struct figure counted_duration)
{
    struct figure read = figures->of[METRIC_DRAM_READ_BYTES];
    struct figure written = figures->of[METRIC_DRAM_WRITE_BYTES];
    struct figure duration = figures->of[METRIC_DURATION_NS];
    bool measured = read.source == SOURCE_MEASURED && written.source == SOURCE_MEASURED;

    if (measured && figure_known(counted_duration))
        duration = counted_duration;
    if (!figure_known(read) || !figure_known(written))
        return figure_missing(figure_known(read) ? written.cause : read.cause);
    if (!figure_known(duration) || duration.value <= 0)
        return figure_missing(duration.cause ? duration.cause : CAUSE_RECORDS_UNTIMED);

    double rate = (read.value + written.value) * 1e9 / duration.value;
    if (!measured)
        return figure_bounded(rate, SOURCE_SIMULATED, BOUND_ESTIMATE);
    return figure_bounded(rate, SOURCE_MEASURED, combine_bounds(read.bound, written.bound));
}

static void derive_rates(struct figures *figures, struct figure counted_duration, double peak)
{
    struct figure rate = dram_rate(figures, counted_duration);

    if (rate.source == SOURCE_SIMULATED && peak > 0 && rate.value > peak)
        rate = figure_missing(CAUSE_SERVED_BY_CACHE);

    struct figure percent = rate;
    if (figure_known(rate) && peak > 0)
        percent.value = 100 * rate.value / peak;
    else if (figure_known(rate))
        percent = figure_missing(CAUSE_PEAK_UNKNOWN);
    figures->of[METRIC_DRAM_BYTES_PER_SECOND] = rate;
    figures->of[METRIC_DRAM_PERCENT_OF_PEAK] = percent;
}

bool traffic_apply(struct traffic *traffic, struct arena *arena, struct launches *launches,
                   struct figures *figures)
{
    struct figure counted_duration = {0};

    if (traffic) {
        apply_samples(traffic, arena, launches, figures);
        apply_sites(traffic, arena, launches);
        counted_duration = mean_figure(&traffic->measured[METRIC_DURATION_NS]);
    }
    figures_miss_traffic(figures, launches->sampled ? CAUSE_NOT_COUNTED : CAUSE_NO_SAMPLE);
    /* The simulator's range says nothing about bytes that were measured. */
    if (figures->of[METRIC_DRAM_READ_BYTES].source == SOURCE_MEASURED)
        figures->of[METRIC_DRAM_BYTES_LOW] = figures->of[METRIC_DRAM_BYTES_HIGH] =
            (struct figure){0};
    derive_rates(figures, counted_duration, (double)launches->device->peak_bytes_per_second);
    return !arena->failed;
}

void traffic_free(struct traffic *traffic)
{
    if (!traffic)
        return;
    array_free(&traffic->sites);
    map_free(&traffic->site_index);
    free(traffic);
}
