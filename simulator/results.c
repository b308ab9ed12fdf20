#include "simulator/results.h"

static uint64_t scale(uint64_t count, uint64_t weight, uint64_t blocks)
{
    unsigned __int128 scaled = ((unsigned __int128)count * weight + blocks / 2) / blocks;

    return MIN(scaled, INT64_MAX);
}

struct strata {
    uint64_t finished[SAMPLE_STRATA], weights[SAMPLE_STRATA];
};

static void weigh_strata(const struct run *run, struct strata *strata)
{
    for (unsigned i = 0; i < run->worker_count; i++)
        for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
            strata->finished[stratum] += run->workers[i].finished[stratum];
    if (run->sample.blocks)
        sample_weigh(&run->sample, strata->finished, strata->weights);
    else
        strata->weights[0] = strata->finished[0];
}

/* Returns the whole grid's counts, and gives the sample's in `raw`. */
static struct sim_counts site_counts(const struct run *run, const struct strata *strata,
                                     size_t site, struct sim_counts *raw)
{
    struct sim_counts total = {0};

    for (unsigned stratum = 0; stratum < (run->sample.blocks ? SAMPLE_STRATA : 1); stratum++) {
        uint64_t weight = strata->weights[stratum], blocks = strata->finished[stratum];
        struct sim_counts sum = {0};

        for (unsigned i = 0; blocks && i < run->worker_count; i++)
            if (run->workers[i].counts[stratum])
                counts_add(&sum, &run->workers[i].counts[stratum][site]);
        counts_add(raw, &sum);
        if (blocks && weight != blocks)
            sum = (struct sim_counts){
                scale(sum.requests, weight, blocks), scale(sum.wavefronts, weight, blocks),
                scale(sum.conflicts, weight, blocks), scale(sum.sectors, weight, blocks),
                scale(sum.ideal_sectors, weight, blocks)};
        counts_add(&total, &sum);
    }
    return total;
}

static struct sim_site describe_site(const struct run *run, size_t index, struct sim_counts counts)
{
    const struct site *site = &run->executable->sites.items[index];
    const struct tally *worst = &run->workers[0].tallies[index];
    uint32_t line;
    const char *file = own_source_line(site->source.location, &line);

    for (unsigned i = 1; i < run->worker_count; i++) {
        const struct tally *tally = &run->workers[i].tallies[index];

        if (tally->worst_cost > worst->worst_cost ||
            (tally->worst_cost == worst->worst_cost && tally->worst_ordinal < worst->worst_ordinal))
            worst = tally;
    }
    return (struct sim_site){
        .traffic = site->rule.traffic,
        .instruction = site->source.mnemonic,
        .function = site->source.function,
        .file = file,
        .line = line,
        .location = site->source.location,
        .ptx_line = site->source.ptx_line,
        .offset = site->source.offset,
        .is_spill = site->is_spill,
        .lane_bytes = site->rule.lane_bytes,
        .has_stride = worst->has_stride,
        .stride_bytes = worst->has_stride ? worst->stride_bytes : 0,
        .counts = counts,
    };
}

static void worsen(enum sim_bound *bound, enum sim_bound to)
{
    *bound = MAX(*bound, to);
}

/* No counter was at hand to check the rules for these. */
static bool rule_is_assumed(enum sim_traffic traffic)
{
    return traffic == SIM_SHARED_ATOMIC || traffic == SIM_SHARED_ASYNC_COPY ||
           traffic == SIM_GLOBAL_ATOMIC;
}

static void gather_sites(const struct run *run, struct sim_counts raw_totals[SIM_TRAFFIC_COUNT])
{

    struct sim_result *result = run->result;

    struct strata strata = {0};

    weigh_strata(run, &strata);
    for (size_t i = 0; i < run->executable->sites.count; i++) {
        const struct site *site = &run->executable->sites.items[i];
        enum sim_traffic traffic = site->rule.traffic;
        struct sim_counts counts = site_counts(run, &strata, i, &raw_totals[traffic]);

        if (!counts.requests)
            continue;
        result->sites[result->site_count++] = describe_site(run, i, counts);
        counts_add(&result->totals[traffic], &counts);
        if (site->is_estimate || rule_is_assumed(traffic))
            worsen(&result->bounds[traffic], SIM_ESTIMATE);
    }
}

/* ptxas joins neighbouring shared accesses and adds spills, and PTX shows neither. */
static enum sim_bound bound_as_written(const struct sim_result *result, enum sim_traffic traffic)
{
    if (traffic_space(traffic) == IR_LOCAL)
        return SIM_AT_LEAST;
    if (traffic_space(traffic) == IR_SHARED && result->totals[traffic].requests)
        return SIM_ESTIMATE;
    return SIM_EXACT;
}

/* An uncounted instruction lowers shared and global counts, but not local ones. */
static enum sim_bound coverage_bound(const struct sim_result *result, enum ir_space space)
{
    if (result->unmodelled && space != IR_LOCAL)
        return SIM_AT_LEAST;
    return result->sampled ? SIM_ESTIMATE : SIM_EXACT;
}

static double growth(const struct sim_result *result, const struct sim_counts *raw,
                     enum sim_traffic traffic)
{
    double sampled = (double)raw[traffic].sectors + raw[SIM_GLOBAL_ATOMIC].sectors;
    double whole =
        (double)result->totals[traffic].sectors + result->totals[SIM_GLOBAL_ATOMIC].sectors;

    return sampled ? whole / sampled : (double)result->blocks / result->blocks_run;
}

bool results_gather(struct run *run)
{
    const struct executable *executable = run->executable;

    struct sim_result *result = run->result;
    struct sim_counts raw[SIM_TRAFFIC_COUNT] = {0};

    result->is_ptx = !executable->ir.is_machine_code;
    result->sampled = result->blocks_run < result->blocks;
    result->sites = malloc((executable->sites.count + 1) * sizeof *result->sites);
    if (!result->sites)
        return false;
    gather_sites(run, raw);
    for (unsigned i = 0; i < run->worker_count; i++) {
        const char *name = run->workers[i].unmodelled;

        if (name && (!result->unmodelled || strcmp(name, result->unmodelled) < 0))
            result->unmodelled = name;
    }
    result->dram_bound = coverage_bound(result, IR_GLOBAL);
    for (unsigned traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++) {
        worsen(&result->bounds[traffic], coverage_bound(result, traffic_space(traffic)));
        if (result->is_ptx)
            worsen(&result->bounds[traffic], bound_as_written(result, traffic));
    }
    return results_gather_footprints(run, (double[2]){growth(result, raw, SIM_GLOBAL_LOAD),
                                                      growth(result, raw, SIM_GLOBAL_STORE)});
}
