#include "simulator/traffic/totals.h"

#include <math.h>
#include <string.h>

struct totalling {
    const struct traffic *traffic;
    struct meter *meters;
    size_t meter_count;
    uint64_t blocks_run;
    uint64_t finished[SAMPLE_STRATA], weights[SAMPLE_STRATA];

    /*
     * Of device memory: what ran, and the grid's if blocks share only what its size forces on them.
     */
    struct distinct_sectors seen, unshared;
    struct distinct_sectors allocated; /* the whole of each allocation that was read, or written */
    struct {
        double seen, unshared, allocated;
    } host;
};

static uint64_t scale_count(uint64_t count, uint64_t weight, uint64_t blocks)
{
    unsigned __int128 scaled = ((unsigned __int128)count * weight + blocks / 2) / blocks;

    return MIN(scaled, INT64_MAX);
}

static void weigh_strata(struct totalling *run)
{
    for (size_t i = 0; i < run->meter_count; i++) {
        run->blocks_run += meter_blocks_finished(&run->meters[i]);
        for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
            run->finished[stratum] += run->meters[i].finished[stratum];
    }
    /* The blocks of a sample empty a queue that all of the grid's would share. */
    if (run->traffic->sample && !run->traffic->has_work_queue)
        sample_weigh(run->traffic->sample, run->finished, run->weights);
    else
        memcpy(run->weights, run->finished, sizeof run->weights);
}

static struct sim_counts total_counts(const struct totalling *run, size_t site)
{
    struct sim_counts total = {0};

    for (unsigned stratum = 0; stratum < (run->traffic->sample ? SAMPLE_STRATA : 1); stratum++) {
        uint64_t weight = run->weights[stratum], blocks = run->finished[stratum];
        struct sim_counts sum = {0};

        for (size_t i = 0; blocks && i < run->meter_count; i++)
            if (run->meters[i].counts[stratum])
                counts_add(&sum, &run->meters[i].counts[stratum][site]);
        if (blocks && weight != blocks)
            sum = (struct sim_counts){scale_count(sum.requests, weight, blocks),
                                      scale_count(sum.wavefronts, weight, blocks),
                                      scale_count(sum.conflicts, weight, blocks),
                                      scale_count(sum.sectors, weight, blocks),
                                      scale_count(sum.ideal_sectors, weight, blocks),
                                      scale_count(sum.l1_wavefronts, weight, blocks),
                                      scale_count(sum.first_sectors, weight, blocks)};
        counts_add(&total, &sum);
    }
    return total;
}

static struct site_totals total_site(const struct totalling *run, size_t site)
{
    struct site_totals totals = {total_counts(run, site)};

    for (size_t i = 0; i < run->meter_count; i++) {
        const struct tally *tally = &run->meters[i].tallies[site];

        totals.in_host_memory |= tally->in_host_memory;
        if (tally->worst.cost > totals.worst.cost ||
            (tally->worst.cost == totals.worst.cost && tally->worst.turn < totals.worst.turn))
            totals.worst = tally->worst;
    }
    return totals;
}

static void add_footprint(struct totalling *run, const struct footprint *footprint)
{
    struct distinct_sectors seen = footprint_count(footprint);
    double growth = run->traffic->has_work_queue
                        ? 1
                        : (double)grid_blocks(run->traffic->grid) / (double)run->blocks_run;
    uint64_t end = footprint->base + footprint->bytes;
    uint64_t sectors = DIVIDE_UP(end, SECTOR_BYTES) - footprint->base / SECTOR_BYTES;

    if (footprint->in_host_memory) {
        run->host.seen += seen.touched;
        run->host.unshared += fmin(growth * seen.touched, (double)sectors);
        run->host.allocated += (double)sectors;
        return;
    }
    run->seen.read += seen.read;
    run->seen.written += seen.written;
    run->seen.fetched += seen.fetched;
    run->unshared.read += fmin(growth * seen.read, (double)sectors);
    run->unshared.written += fmin(growth * seen.written, (double)sectors);
    run->unshared.fetched += fmin(growth * seen.fetched, (double)sectors);
    run->allocated.read += seen.read ? (double)sectors : 0;
    run->allocated.written += seen.written ? (double)sectors : 0;
}

static int compare_footprints(const void *a, const void *b)
{
    return COMPARE((*(struct footprint *const *)a)->base, (*(struct footprint *const *)b)->base);
}

static bool total_footprints(struct totalling *run)
{
    ARRAY(struct footprint *) all = {0};
    bool fits = true;

    for (size_t i = 0; i < run->meter_count; i++)
        array_each (footprint, &run->meters[i].footprints)
            fits = fits && array_push(&all, *footprint);
    array_sort(&all, compare_footprints);
    for (size_t first = 0, next; first < all.count; first = next) {
        for (next = first + 1; next < all.count && all.items[next]->base == all.items[first]->base;
             next++)
            footprint_merge(all.items[first], all.items[next]);
        add_footprint(run, all.items[first]);
    }
    array_free(&all);
    return fits;
}

/* Without a model, traffic lies between what was seen and a miss for every request. */
static void bound_by_requests(const struct totalling *run, const struct site_totals *sites,
                              struct sim_dram *dram)
{
    double reads = 0, writes = 0;

    for (size_t site = 0; site < run->traffic->site_count; site++) {
        enum sim_traffic traffic = run->traffic->rules[site].traffic;
        double sectors = (double)sites[site].counts.sectors;

        reads += traffic == SIM_GLOBAL_STORE || traffic == SIM_LOCAL_STORE ? 0 : sectors;
        writes += traffic == SIM_GLOBAL_LOAD || traffic == SIM_LOCAL_LOAD ? 0 : sectors;
    }
    dram->read = (struct sim_estimate){sectors_to_bytes(run->unshared.fetched),
                                       .high_bytes = sectors_to_bytes(reads)};
    dram->written = (struct sim_estimate){sectors_to_bytes(run->unshared.written),
                                          .high_bytes = sectors_to_bytes(writes)};
    dram->footprint_read = (struct sim_estimate){sectors_to_bytes(run->unshared.read),
                                                 .high_bytes = dram->read.high_bytes};
    dram->footprint_written = (struct sim_estimate){sectors_to_bytes(run->unshared.written),
                                                    .high_bytes = dram->written.high_bytes};
}

static uint64_t between(uint64_t bytes, double least_sectors, double most_sectors)
{
    return MAX(MIN(bytes, sectors_to_bytes(most_sectors)), sectors_to_bytes(least_sectors));
}

static struct sim_estimate all_between(struct sim_estimate estimate, double least_sectors,
                                       double most_sectors)
{
    return (struct sim_estimate){
        between(estimate.bytes, least_sectors, most_sectors),
        between(estimate.low_bytes, least_sectors, most_sectors),
        between(MAX(estimate.high_bytes, estimate.bytes), least_sectors, most_sectors),
    };
}

/* An estimate is no less than what was seen, and a known footprint no more than its allocations. */
static void keep_possible(const struct totalling *run, struct sim_dram *dram)
{
    struct sim_estimate footprint = all_between(dram->footprint_read, run->seen.read,
                                                dram->doubt ? INFINITY : run->allocated.read);
    uint64_t impossible = MAX(dram->footprint_read.bytes, footprint.bytes) - footprint.bytes;

    dram->footprint_read = footprint;
    dram->read.bytes -= MIN(dram->read.bytes, impossible);
    dram->read.low_bytes -= MIN(dram->read.low_bytes, impossible);
    dram->footprint_written = all_between(dram->footprint_written, run->seen.written,
                                          dram->doubt ? INFINITY : run->allocated.written);
    dram->read.bytes = between(dram->read.bytes, run->seen.fetched, INFINITY);
    dram->read.low_bytes = between(dram->read.low_bytes, run->seen.fetched, INFINITY);
    dram->read.high_bytes = MAX(dram->read.high_bytes, dram->read.bytes);
    dram->written.high_bytes = MAX(dram->written.high_bytes, dram->written.bytes);
}

static bool total_dram(const struct totalling *run, struct site_totals *sites,
                       struct site_outcome *outcomes, struct sim_dram *dram)
{
    dram->host = (struct sim_estimate){sectors_to_bytes(run->host.unshared),
                                       sectors_to_bytes(run->host.seen),
                                       sectors_to_bytes(run->host.allocated)};
    if (run->blocks_run == grid_blocks(run->traffic->grid))
        return dram_conclude_grid(run->traffic->model, run->seen, dram, outcomes);
    if (!dram_conclude_sample(run->traffic->model, dram, outcomes))
        return false;
    /* Where a cursor leads depends on all the blocks before, so there is no pattern to follow. */
    if (run->traffic->has_atomic_counter)
        dram->doubt = SIM_UNPREDICTABLE;
    if (dram->doubt == SIM_BLOCKS_TOO_LONG || run->traffic->has_atomic_counter)
        bound_by_requests(run, sites, dram);
    keep_possible(run, dram);
    return true;
}

bool traffic_total(const struct traffic *traffic, struct meter *meters, size_t meter_count,
                   struct site_totals *sites, struct sim_dram *dram)
{
    struct totalling run = {traffic, meters, meter_count};
    struct site_outcome *outcomes = calloc(traffic->site_count + 1, sizeof *outcomes);

    weigh_strata(&run);
    for (size_t site = 0; site < traffic->site_count; site++)
        sites[site] = total_site(&run, site);

    bool fits = outcomes && total_footprints(&run) && total_dram(&run, sites, outcomes, dram);

    for (size_t site = 0; fits && site < traffic->site_count; site++)
        sites[site].dram = outcomes[site];
    free(outcomes);
    return fits;
}
