#include "simulator/certainty.h"

#include "base/map.h"

/* Whether some other block or launch could make a request with a conflict here. */
static bool may_conflict(struct ir_variation variation, const struct site_totals *totals)
{
    unsigned unknown = IR_VARIES_IN_PATTERN | IR_VARIES_WITH_DATA;

    if (totals->counts.conflicts || variation.address & unknown)
        return true;
    /* Fewer lanes cannot conflict where a whole warp did not. */
    return variation.control & unknown && variation.address & IR_VARIES_BY_THREAD &&
           worst_request_lanes(totals->worst) < WARP_LANES;
}

static void judge_site(struct ir_variation variation, const struct site_totals *totals,
                       struct sim_range *range)
{
    bool has_run = site_has_run(totals);

    range->may_hide_requests |= !has_run || variation.control & IR_VARIES_ERRATICALLY;
    range->is_open |= range->may_hide_requests || variation.address & IR_VARIES_IN_PATTERN;
    range->depends_on_data |= ir_follows_data(variation);
    range->may_conflict |= !has_run || may_conflict(variation, totals);
}

static bool enter(struct map *entered, uint32_t region)
{
    return map_insert(entered, &region, sizeof region);
}

/* If a region ran and some code of it did not, what kept that from running is alike everywhere. */
static bool may_run_elsewhere(const struct map *entered, uint32_t region)
{
    return region && !map_find(entered, &region, sizeof region);
}

static bool judge_traffic(const struct run *run, const struct site_totals *totals,
                          const bool *is_dead)
{
    const struct site *sites = run->executable->sites.items;
    const struct basic_block *own_blocks = run->executable->routines[0].basic_blocks;
    size_t count = run->executable->sites.count;
    struct map entered = {0};
    bool fits = true;

    for (size_t i = 0; fits && i < count; i++)
        fits = !site_has_run(&totals[i]) || enter(&entered, sites[i].variation.region);
    for (size_t i = 0; fits && i < count; i++) {
        struct ir_variation variation = sites[i].variation;

        if (site_has_run(&totals[i]) ||
            (may_run_elsewhere(&entered, variation.region) &&
             (variation.block == IR_NONE || !is_dead[own_blocks[variation.block].number])))
            judge_site(variation, &totals[i], &run->result->ranges[sites[i].rule.traffic]);
    }
    map_free(&entered);
    return fits;
}

static void judge_basic_block(const struct ir_block *block, bool has_run,
                              struct sim_work_total work[SIM_WORK_COUNT])
{
    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++) {
        if (!block->work.of[kind])
            continue;
        work[kind].is_open |= !has_run || block->variation.control & IR_VARIES_ERRATICALLY;
        work[kind].depends_on_data |= ir_follows_data(block->variation);
    }
}

/* Marks in `is_dead`, by number, the basic blocks that no block of the grid runs. */
static bool judge_routine(const struct run *run, const struct routine *routine, bool *is_dead)
{
    const struct ir_block *blocks = routine->function->blocks.items;
    size_t count = routine->function->blocks.count;
    struct map entered = {0};
    bool fits = true;

    for (size_t i = 0; fits && i < count; i++)
        fits = !work_has_visited(run, &routine->basic_blocks[i]) ||
               enter(&entered, blocks[i].variation.region);
    for (size_t i = 0; fits && i < count; i++) {
        bool has_run = work_has_visited(run, &routine->basic_blocks[i]);

        if (has_run || may_run_elsewhere(&entered, blocks[i].variation.region))
            judge_basic_block(&blocks[i], has_run, run->result->work);
        else
            is_dead[routine->basic_blocks[i].number] = true;
    }
    map_free(&entered);
    return fits;
}

bool certainty_judge(const struct run *run, const struct site_totals *totals)
{
    const struct executable *executable = run->executable;
    bool *is_dead = calloc(executable->basic_block_count + 1, sizeof *is_dead);
    bool fits = is_dead;

    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
        run->result->work[kind].is_undercounted = executable->ir.needs.skipped.of[kind] > 0;
    /* A whole launch leaves nothing to judge, unless it is to stand for others. */
    if (run->result->sampled || executable->addresses_only)
        for (uint32_t i = 0; fits && i < executable->ir.function_count; i++)
            fits = judge_routine(run, &executable->routines[i], is_dead);
    fits = fits && judge_traffic(run, totals, is_dead);
    free(is_dead);
    return fits;
}
