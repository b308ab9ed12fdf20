#include "simulator/results.h"

#include "simulator/certainty.h"
#include "simulator/layout/layout.h"

static struct sim_site describe_site(const struct site *site, const struct site_totals *totals)
{
    uint32_t line;
    const char *file = own_source_line(site->source.location, &line);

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
        .has_stride = totals->worst.has_stride,
        .stride_bytes = totals->worst.stride_bytes,
        .counts = totals->counts,
        .reread_bytes = totals->dram.reread_bytes,
        .in_host_memory = totals->in_host_memory,
        .is_unpredictable = totals->dram.is_unpredictable,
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

static void raise_ends(struct sim_estimate *traffic, struct sim_estimate *footprint,
                       double seen_sectors, double hidden_sectors)
{
    double distinct = (double)footprint->bytes / SECTOR_BYTES;
    double new_share = seen_sectors > distinct ? distinct / seen_sectors : 1;
    uint64_t bytes = sectors_to_bytes(new_share * hidden_sectors);

    traffic->high_bytes += bytes;
    footprint->high_bytes += bytes;
}

/*
 * The model of DRAM knows only the requests that it saw. Any others are taken to share as those
 * did.
 */
static void allow_for_hidden_requests(struct sim_result *result, enum sim_traffic traffic)
{
    const struct sim_range *range = &result->ranges[traffic];
    struct sim_dram *dram = &result->dram;
    double seen = (double)result->totals[traffic].sectors;
    double hidden = (double)range->high.sectors - seen;

    if (!range->may_hide_requests || traffic_space(traffic) != IR_GLOBAL)
        return;
    if (traffic != SIM_GLOBAL_STORE)
        raise_ends(&dram->read, &dram->footprint_read, seen, hidden);
    if (traffic != SIM_GLOBAL_LOAD)
        raise_ends(&dram->written, &dram->footprint_written, seen, hidden);
}

static void find_margins(const struct run *run)
{
    struct sim_result *result = run->result;
    struct sampled_blocks seen = {&run->sample, run->traffic.sampled,
                                  .block_warps = run->traffic.block_warps};
    /* One block shows nothing of a trend. */
    bool has_too_few = result->blocks_run / run->cluster_blocks < SAMPLE_BLOCKS_WITH_CORNERS;

    for (unsigned i = 0; i < run->worker_count; i++)
        for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
            seen.finished[stratum] += run->meters[i].finished[stratum];
    for (unsigned traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++) {
        struct sim_range *range = &result->ranges[traffic];

        range->is_open |= has_too_few && (result->totals[traffic].requests || range->may_conflict);
        /* A zero that the code does not prove is only what was seen. */
        range->is_open |= range->may_conflict && !result->totals[traffic].conflicts &&
                          traffic_space(traffic) == IR_SHARED;
        margins_of_counts(&seen, traffic, &result->totals[traffic], range);
        allow_for_hidden_requests(result, traffic);
        margins_of_bulk(&seen, traffic, has_too_few || result->work[SIM_ISSUED].is_open,
                        &result->bulk_sectors[traffic]);
    }
    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++) {
        result->work[kind].is_open |= has_too_few && result->work[kind].amount.value > 0;
        margins_of_work(&seen, kind, &result->work[kind]);
    }
}

/* The model of DRAM may take idle blocks for busy ones, but no sector is touched unrequested. */
static void keep_within_requests(const struct sim_result *result, enum sim_traffic plain,
                                 struct sim_estimate *footprint, struct sim_estimate *traffic)
{
    const struct sim_amount *bulk = result->bulk_sectors;
    const enum sim_traffic atomic = SIM_GLOBAL_ATOMIC;
    double likely = (double)(result->totals[plain].sectors + result->totals[atomic].sectors) +
                    bulk[plain].value + bulk[atomic].value;
    double least =
        (double)(result->ranges[plain].low.sectors + result->ranges[atomic].low.sectors) +
        bulk[plain].low + bulk[atomic].low;

    double local =
        (double)(result->totals[SIM_LOCAL_LOAD].sectors + result->totals[SIM_LOCAL_STORE].sectors);
    uint64_t excess = footprint->bytes - MIN(footprint->bytes, sectors_to_bytes(likely));

    footprint->bytes -= excess;
    footprint->low_bytes = MIN(footprint->low_bytes, sectors_to_bytes(least));
    traffic->bytes -= MIN(traffic->bytes, excess);
    traffic->low_bytes =
        MIN(traffic->low_bytes, MIN(traffic->bytes, sectors_to_bytes(least + local)));
}

/* `numbers` gets the executable's number for each of the result's sites. */
static bool gather_sites(const struct run *run, uint32_t *numbers)
{
    struct sim_result *result = run->result;
    size_t count = run->executable->sites.count;
    struct site_totals *totals = calloc(count + 1, sizeof *totals);

    result->sites = malloc((count + 1) * sizeof *result->sites);

    bool fits = totals && result->sites &&
                traffic_total(&run->traffic, run->meters, run->worker_count, totals, &result->dram);

    for (size_t i = 0; fits && i < count; i++) {
        const struct site *site = &run->executable->sites.items[i];
        enum sim_traffic traffic = site->rule.traffic;

        if (run->traffic.is_ignored[i]) {
            result->ranges[traffic].has_ignored |= site_has_run(&totals[i]);
            continue;
        }
        if (!totals[i].counts.requests) {
            result->bulk_sectors[traffic].value += (double)totals[i].counts.sectors;
            continue;
        }
        numbers[result->site_count] = i;
        result->sites[result->site_count++] = describe_site(site, &totals[i]);
        counts_add(&result->totals[traffic], &totals[i].counts);
        if (site->is_estimate || rule_is_assumed(traffic))
            worsen(&result->bounds[traffic], SIM_ESTIMATE);
    }
    fits = fits && certainty_judge(run, totals);
    if (fits && result->sampled) {
        find_margins(run);
        keep_within_requests(result, SIM_GLOBAL_LOAD, &result->dram.footprint_read,
                             &result->dram.read);
        keep_within_requests(result, SIM_GLOBAL_STORE, &result->dram.footprint_written,
                             &result->dram.written);
    }
    free(totals);
    return fits;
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
static enum sim_bound coverage_bound(const struct run *run, enum ir_space space)
{
    const struct sim_result *result = run->result;

    if ((result->unmodelled && space != IR_LOCAL) || result->was_cut_short ||
        result->has_work_queue)
        return SIM_AT_LEAST;
    return result->sampled || run->executable->assumes_zeros ? SIM_ESTIMATE : SIM_EXACT;
}

/* A layout is tested on all of an array's accesses, or not at all. */
static bool has_ignored_shared(const struct sim_result *result)
{
    for (unsigned traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++)
        if (traffic_space(traffic) == IR_SHARED && result->ranges[traffic].has_ignored)
            return true;
    return false;
}

bool results_gather(struct run *run)
{
    struct sim_result *result = run->result;

    result->is_ptx = !run->executable->ir.is_machine_code;
    result->uses_tensor_memory = run->executable->uses_tensor_memory;
    result->sampled = result->blocks_run < result->blocks;
    result->has_work_queue = result->sampled && run->traffic.has_work_queue;
    result->follows_atomics = run->executable->ir.needs.reads_atomics;
    result->read_stale_data =
        run->executable->ir.needs.skips_global_writes && worker_reread_a_page(run->workers);
    work_total(run, result->work);
    for (unsigned i = 0; i < run->worker_count; i++) {
        const char *name = run->workers[i].unmodelled;

        result->has_polled |= run->workers[i].polling_loop != NULL;
        if (name && (!result->unmodelled || strcmp(name, result->unmodelled) < 0))
            result->unmodelled = name;
        for (unsigned traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++)
            if (run->workers[i].has_unknown_cost[traffic]) {
                result->bounds[traffic] = SIM_AT_LEAST;
                result->has_unknown_cost = true;
            }
    }

    uint32_t *numbers = calloc(run->executable->sites.count + 1, sizeof *numbers);
    bool fits = numbers && gather_sites(run, numbers) &&
                (has_ignored_shared(result) ||
                 layouts_try(&run->traffic, numbers, run->launch->block[0], result));

    free(numbers);
    if (!fits)
        return false;
    result->dram_bound = coverage_bound(run, IR_GLOBAL);
    for (unsigned traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++) {
        worsen(&result->bounds[traffic], coverage_bound(run, traffic_space(traffic)));
        if (result->is_ptx)
            worsen(&result->bounds[traffic], bound_as_written(result, traffic));
    }
    return true;
}
