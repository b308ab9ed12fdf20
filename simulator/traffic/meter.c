#include "simulator/traffic/meter.h"

#include <string.h>

/* A sample within a budget may stop long before its last block. */
#define TURNS_LIKELY_TO_RUN 32

static enum dram_coverage choose_coverage(const struct traffic *traffic)
{
    if (!traffic->sample)
        return traffic->thread_count == 1 ? DRAM_GRID_ON_ONE_THREAD : DRAM_GRID_ON_THREADS;
    return traffic->sample->count == grid_blocks(traffic->grid) ? DRAM_GRID_AS_SAMPLE : DRAM_SAMPLE;
}

static bool open_witnesses(struct traffic *traffic)
{
    uint64_t turns = traffic->sample ? MIN(traffic->sample->count, TURNS_LIKELY_TO_RUN)
                                     : grid_blocks(traffic->grid);
    bool fits = (traffic->witnesses = calloc(WITNESSES, sizeof *traffic->witnesses)) != NULL;

    for (unsigned i = 0; fits && i < WITNESSES; i++)
        fits = witness_open(&traffic->witnesses[i], i * turns / WITNESSES, traffic->rules,
                            traffic->site_count);
    return fits;
}

bool traffic_open(struct traffic *traffic)
{
    uint64_t resident = MIN(traffic->resident_blocks, grid_blocks(traffic->grid));
    struct dram_launch launch = {
        .grid = {traffic->grid[0], traffic->grid[1], traffic->grid[2]},
        .block_warps = traffic->block_warps,
        .resident_blocks = MIN(resident, MAX_RESIDENT_BLOCKS),
        .l2_bytes = traffic->l2_bytes,
        .site_count = traffic->site_count,
    };

    traffic->model = dram_create(&launch, choose_coverage(traffic));
    if (traffic->sample)
        traffic->sampled =
            calloc(MIN(traffic->sample->count, MAX_COMPARED_BLOCKS), sizeof *traffic->sampled);
    return traffic->model && (traffic->sampled || !traffic->sample) &&
           (!traffic->has_witnesses || open_witnesses(traffic));
}

void traffic_close(struct traffic *traffic)
{
    dram_free(traffic->model);
    for (unsigned i = 0; traffic->witnesses && i < WITNESSES; i++)
        witness_close(&traffic->witnesses[i]);
    free(traffic->witnesses);
    free(traffic->sampled);
    free(traffic->rules);
    free(traffic->is_ignored);
}

void meter_open(struct meter *meter, const struct traffic *traffic, meter_allocator *allocate,
                void *owner)
{
    *meter = (struct meter){traffic, allocate, owner};
    meter->feed = allocate(owner, 1, sizeof *meter->feed);
    meter->feed->model = traffic->model;
    meter->tallies = allocate(owner, traffic->site_count, sizeof *meter->tallies);
    for (size_t site = 0; site < traffic->site_count; site++)
        meter->tallies[site].rule = traffic->rules[site];
}

void meter_close(struct meter *meter)
{
    for (struct metered_block *block = meter->blocks; block; block = block->next)
        trace_free(&block->trace);
    if (meter->feed)
        dram_feed_free(meter->feed);
    array_free(&meter->footprints);
}

struct footprint *meter_add_footprint(struct meter *meter, uint64_t base, uint64_t bytes,
                                      bool in_host_memory)
{
    struct footprint *footprint = meter->allocate(meter->owner, 1, sizeof *footprint);

    *footprint = footprint_describe(base, bytes, in_host_memory);
    footprint->chunks = meter->allocate(meter->owner, footprint->chunk_count, sizeof(void *));
    return array_push(&meter->footprints, footprint) ? footprint : NULL;
}

static struct sim_counts *new_counts(struct meter *meter)
{
    return meter->allocate(meter->owner, meter->traffic->site_count, sizeof(struct sim_counts));
}

struct metered_block *meter_add_block(struct meter *meter)
{
    struct metered_block *block = meter->allocate(meter->owner, 1, sizeof *block);

    block->counts = meter->traffic->sample ? new_counts(meter) : NULL;
    block->next = meter->blocks;
    return meter->blocks = block;
}

/* A witness sees only the requests that are costed anew, so every cost is forgotten. */
static struct witness *call_witness(struct meter *meter, uint64_t turn)
{
    const struct traffic *traffic = meter->traffic;

    for (unsigned i = 0; traffic->witnesses && i < WITNESSES; i++) {
        if (traffic->witnesses[i].turn != turn)
            continue;
        for (size_t site = 0; site < traffic->site_count; site++)
            meter->tallies[site].key = 0;
        return &traffic->witnesses[i];
    }
    return NULL;
}

bool meter_begin_block(struct meter *meter, struct metered_block *block, const uint32_t index[3],
                       uint64_t turn)
{
    const struct traffic *traffic = meter->traffic;

    block->is_scout = false;
    block->witness = call_witness(meter, turn);
    block->writer = traffic->blocks_communicate ? 0 : turn;
    if (traffic->sample) {
        block->turn = turn;
        block->stratum = traffic->sample->blocks[turn].stratum;
        memset(block->counts, 0, traffic->site_count * sizeof *block->counts);
    }
    return dram_begin_block(meter->feed, &block->trace, index, turn);
}

bool meter_begin_scout(struct meter *meter, struct metered_block *block, uint64_t turn,
                       uint32_t index[3])
{
    const uint32_t *grid = meter->traffic->grid;

    block_at_ordinal(grid, scramble(turn) % grid_blocks(grid), index);
    block->is_scout = true;
    block->witness = NULL;
    block->writer = turn;
    return dram_begin_scout(meter->feed, &block->trace, index, turn);
}

static void collect(struct meter *meter, struct sim_counts *counts)
{
    for (size_t site = 0; site < meter->traffic->site_count; site++)
        tally_collect(&meter->tallies[site], &counts[site]);
}

void meter_pause_block(struct meter *meter, struct metered_block *block)
{
    if (block->counts)
        collect(meter, block->counts);
}

static struct sim_counts *stratum_counts(struct meter *meter, unsigned stratum)
{
    if (!meter->counts[stratum])
        meter->counts[stratum] = new_counts(meter);
    return meter->counts[stratum];
}

static void keep_totals(struct meter *meter, const struct metered_block *block)
{
    const struct traffic *traffic = meter->traffic;
    struct block_totals *first = traffic->sampled, *own = &traffic->sampled[block->turn];
    bool is_inside =
        block->stratum == traffic->sample->blocks->stratum || block->stratum == SAMPLE_ENDS;

    for (size_t site = 0; site < traffic->site_count; site++) {
        enum sim_traffic kind = traffic->rules[site].traffic;

        if (traffic->is_ignored[site])
            continue;
        if (block->counts[site].requests)
            counts_add(&own->of[kind], &block->counts[site]);
        else
            own->bulk_sectors[kind] += block->counts[site].sectors;
    }
    own->has_run = true;
    for (unsigned kind = 0; is_inside && traffic->thread_count == 1 && kind < SIM_TRAFFIC_COUNT;
         kind++)
        meter->saw_uneven_work |= own->of[kind].requests != first->of[kind].requests ||
                                  own->of[kind].conflicts != first->of[kind].conflicts;
}

bool meter_end_block(struct meter *meter, struct metered_block *block)
{
    meter_pause_block(meter, block);
    if (!block->is_scout) {
        for (size_t site = 0; block->counts && site < meter->traffic->site_count; site++)
            counts_add(&stratum_counts(meter, block->stratum)[site], &block->counts[site]);
        if (block->counts && block->turn < MAX_COMPARED_BLOCKS)
            keep_totals(meter, block);
        meter->finished[block->stratum]++;
    }
    return dram_end_block(meter->feed, &block->trace);
}

void meter_note_work(struct meter *meter, const struct metered_block *block,
                     const double work[SIM_WORK_COUNT])
{
    for (unsigned kind = 0; block->turn < MAX_COMPARED_BLOCKS && kind < SIM_WORK_COUNT; kind++)
        meter->traffic->sampled[block->turn].work[kind] = (uint64_t)work[kind];
}

bool meter_flush(struct meter *meter)
{
    if (!meter->traffic->sample)
        collect(meter, stratum_counts(meter, 0));
    return dram_flush(meter->feed);
}

uint64_t meter_blocks_finished(const struct meter *meter)
{
    uint64_t count = 0;

    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
        count += meter->finished[stratum];
    return count;
}
