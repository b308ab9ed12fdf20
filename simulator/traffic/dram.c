#include "simulator/traffic/dram.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "simulator/traffic/extrapolate.h"

#define CACHED_LINES 256             /* that remain of L2 after thinning, at least */
#define RESIDENT_ACCESSES (1U << 22) /* of all resident blocks together */
#define BATCH_BLOCKS 256
#define BATCH_ACCESSES (1U << 14)
#define BACKLOG_BYTES (64 * MIB)
/* Long blocks are costly to keep and seldom differ, so only a sample's first may be long. */
#define FIRST_PROBE_ACCESSES (1U << 21)
#define LATER_PROBE_ACCESSES (1U << 15)
/* Enough to find hidden divisors, and to confirm them. */
#define WANTED_PROBES 10

struct ended_block {
    uint32_t access_count, duration;
    unsigned thinning;
};

struct batch {
    uint64_t first_ordinal;
    ARRAY(struct ended_block) blocks;
    line_accesses accesses;
};

struct dram_model {
    struct dram_launch launch;
    enum dram_coverage coverage;
    unsigned thinning;
    struct replay *replay;           /* NULL for DRAM_SAMPLE */
    struct probe probes[MAX_PROBES]; /* by turn; without extents where no block has ended */

    pthread_mutex_t lock; /* for the rest */
    ARRAY(struct batch *) waiting;
    uint64_t next_ordinal;
    bool is_replaying;
    atomic_size_t waiting_bytes;
};

struct dram_model *dram_create(const struct dram_launch *launch, enum dram_coverage coverage)
{
    struct dram_model *model = calloc(1, sizeof *model);

    if (!model)
        return NULL;
    model->launch = *launch;
    model->coverage = coverage;
    model->thinning = thinning_for(launch->l2_bytes, CACHED_LINES);
    pthread_mutex_init(&model->lock, NULL);
    if (coverage != DRAM_SAMPLE && !(model->replay = replay_create(launch, model->thinning))) {
        dram_free(model);
        return NULL;
    }
    return model;
}

static void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    array_free(&batch->blocks);
    array_free(&batch->accesses);
    free(batch);
}

static bool takes_probes(const struct dram_model *model)
{
    return model->coverage == DRAM_SAMPLE || model->coverage == DRAM_GRID_AS_SAMPLE;
}

void dram_free(struct dram_model *model)
{
    if (!model)
        return;
    for (size_t i = 0; takes_probes(model) && i < MAX_PROBES; i++)
        probe_free(&model->probes[i]);
    array_each (batch, &model->waiting)
        batch_free(*batch);
    array_free(&model->waiting);
    replay_free(model->replay);
    pthread_mutex_destroy(&model->lock);
    free(model);
}

void dram_feed_free(struct dram_feed *feed)
{
    batch_free(feed->batch);
    array_free(&feed->scratch);
}

bool dram_begin_block(struct dram_feed *feed, struct trace *trace, const uint32_t block[3],
                      uint64_t turn)
{
    const struct dram_model *model = feed->model;
    const struct dram_launch *launch = &model->launch;
    bool is_probe = takes_probes(model) && turn < MAX_PROBES;

    if (!trace->clocks)
        trace->clocks = malloc(launch->block_warps * sizeof *trace->clocks);
    if (!trace->clocks)
        return false;
    trace->turn = turn;
    trace->ordinal = block_ordinal(launch->grid, block);
    trace->latest_time = trace->barrier_time = 0;
    memset(trace->clocks, 0, launch->block_warps * sizeof *trace->clocks);
    trace->first_local_line = first_local_line(launch, trace->ordinal);
    trace->local_pitch_lines = (uint64_t)launch->resident_blocks * launch->block_warps;
    trace->merger = &feed->merger;
    trace->keeps_lines = model->replay != NULL;
    trace->thinning = model->thinning;
    trace->kept.count = 0;
    trace->kept_limit = RESIDENT_ACCESSES / launch->resident_blocks;
    if (is_probe) {
        trace->probe = (struct probe){
            {block[0], block[1], block[2]},
            .extents = calloc(launch->site_count + 1, sizeof *trace->probe.extents),
            .has_accesses = true,
        };
        trace->probe_limit = turn ? LATER_PROBE_ACCESSES : FIRST_PROBE_ACCESSES;
    }
    trace_set_filter(trace);
    return !is_probe || trace->probe.extents;
}

bool dram_begin_scout(struct dram_feed *feed, struct trace *trace, const uint32_t block[3],
                      uint64_t turn)
{
    if (!dram_begin_block(feed, trace, block, MAX_PROBES - 1 - turn))
        return false;
    trace->probe.is_scout = true;
    trace->probe.has_accesses = trace->keeps_lines = false;
    trace_set_filter(trace);
    return true;
}

static bool replay_block(struct replay *replay, struct ended_block block,
                         const struct line_access *accesses)
{
    replay_thin(replay, block.thinning);
    return replay_add_block(replay, accesses, block.access_count, block.duration);
}

static bool replay_batch(struct replay *replay, const struct batch *batch)
{
    size_t first = 0;

    array_each (block, &batch->blocks) {
        if (!replay_block(replay, *block,
                          block->access_count ? &batch->accesses.items[first] : NULL))
            return false;
        first += block->access_count;
    }
    return true;
}

static size_t batch_bytes(const struct batch *batch)
{
    return batch->blocks.capacity * sizeof *batch->blocks.items +
           batch->accesses.capacity * sizeof *batch->accesses.items;
}

static struct batch *take_next_batch(struct dram_model *model)
{
    array_each (each, &model->waiting) {
        struct batch *batch = *each;

        if (batch->first_ordinal == model->next_ordinal) {
            *each = model->waiting.items[--model->waiting.count];
            model->next_ordinal += batch->blocks.count;
            return batch;
        }
    }
    return NULL;
}

/* With the lock held, which it drops while it works. One thread at a time does this for all. */
static bool replay_waiting(struct dram_model *model)
{
    bool fits = true;

    model->is_replaying = true;
    for (struct batch *batch; fits && (batch = take_next_batch(model));) {
        pthread_mutex_unlock(&model->lock);
        fits = replay_batch(model->replay, batch);
        model->waiting_bytes -= batch_bytes(batch);
        batch_free(batch);
        pthread_mutex_lock(&model->lock);
    }
    model->is_replaying = false;
    return fits;
}

bool dram_flush(struct dram_feed *feed)
{
    struct dram_model *model = feed->model;

    if (!feed->batch)
        return true;
    pthread_mutex_lock(&model->lock);

    bool fits = array_push(&model->waiting, feed->batch);

    if (fits) {
        model->waiting_bytes += batch_bytes(feed->batch);
        feed->batch = NULL;
    }
    if (fits && model->coverage == DRAM_GRID_ON_THREADS && !model->is_replaying)
        fits = replay_waiting(model);
    pthread_mutex_unlock(&model->lock);
    return fits;
}

static bool continues(const struct batch *batch, uint64_t ordinal)
{
    return ordinal == batch->first_ordinal + batch->blocks.count &&
           batch->blocks.count < BATCH_BLOCKS && batch->accesses.count < BATCH_ACCESSES;
}

static bool add_to_batch(struct dram_feed *feed, const struct trace *trace,
                         struct ended_block block)
{
    if (feed->batch && !continues(feed->batch, trace->ordinal) && !dram_flush(feed))
        return false;
    if (!feed->batch && (feed->batch = calloc(1, sizeof *feed->batch)))
        feed->batch->first_ordinal = trace->ordinal;

    struct batch *batch = feed->batch;

    if (!batch || !array_reserve(&batch->accesses, trace->kept.count))
        return false;
    array_each (access, &trace->kept)
        batch->accesses.items[batch->accesses.count++] = *access;
    return array_push(&batch->blocks, block);
}

bool dram_end_block(struct dram_feed *feed, struct trace *trace)
{
    struct dram_model *model = feed->model;
    struct ended_block block = {trace->kept.count, trace_duration(trace), trace->thinning};
    bool is_scout = trace->probe.is_scout;

    if (trace->out_of_memory)
        return false;
    if (trace->probe.extents) {
        trace->probe.duration = block.duration;
        probe_free(&model->probes[trace->turn]); /* a scout may take a late block's place */
        model->probes[trace->turn] = trace->probe;
        trace->probe = (struct probe){0};
    }
    if (!model->replay || is_scout)
        return true;
    if (!accesses_sort(&trace->kept, &feed->scratch))
        return false;
    if (model->coverage == DRAM_GRID_ON_ONE_THREAD)
        return replay_block(model->replay, block, trace->kept.items);
    return add_to_batch(feed, trace, block);
}

bool dram_is_backlogged(const struct dram_model *model)
{
    return model->coverage == DRAM_GRID_ON_THREADS && model->waiting_bytes > BACKLOG_BYTES;
}

unsigned dram_scouts_wanted(const struct dram_model *model)
{
    unsigned count = 0;

    for (size_t i = 0; i < MAX_PROBES; i++)
        count += model->probes[i].extents != NULL;
    return WANTED_PROBES - MIN(count, WANTED_PROBES);
}

static int compare_batches(const void *a, const void *b)
{
    return COMPARE((*(struct batch *const *)a)->first_ordinal,
                   (*(struct batch *const *)b)->first_ordinal);
}

/* Only what is uncertain comes from the kept lines: sectors that enter or leave L2 again. */
static void sum_scenario(const struct dram_model *model, enum scenario scenario,
                         struct distinct_sectors exact, double *read, double *written)
{
    const struct cache *cache = replay_cache(model->replay, scenario);
    double dirtied = exact.written;

    *read = exact.fetched;
    for (const struct cache_counts *counts = cache->by_site;
         counts < cache->by_site + model->launch.site_count; counts++) {
        *read += counts->refetched;
        dirtied += counts->dirtied - counts->first_written;
    }
    *written = dirtied * cache_share_written_back(cache);
}

bool dram_conclude_grid(struct dram_model *model, struct distinct_sectors exact,
                        struct sim_dram *dram, struct site_outcome *sites)
{
    struct outcome outcome = {.footprint_read = exact.read, .footprint_written = exact.written};

    array_sort(&model->waiting, compare_batches);
    array_each (batch, &model->waiting)
        if (!replay_batch(model->replay, *batch))
            return false;
    if (!replay_finish(model->replay))
        return false;
    for (unsigned scenario = 0; scenario < SCENARIO_COUNT; scenario++)
        sum_scenario(model, scenario, exact, &outcome.read[scenario], &outcome.written[scenario]);
    outcome_describe(&outcome, dram);
    for (size_t site = 0; site < model->launch.site_count; site++)
        sites[site].reread_bytes =
            sectors_to_bytes(replay_cache(model->replay, SCENARIO_LIKELY)->by_site[site].refetched);
    return true;
}

bool dram_conclude_sample(struct dram_model *model, struct sim_dram *dram,
                          struct site_outcome *sites)
{
    struct probe ended[MAX_PROBES];
    probe_list probes = {ended, 0, MAX_PROBES};

    for (size_t i = 0; i < MAX_PROBES; i++)
        if (model->probes[i].extents)
            ended[probes.count++] = model->probes[i];
    return extrapolate(&model->launch, &probes, dram, sites);
}
