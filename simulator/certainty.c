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
    bool has_run = totals->counts.requests;

    range->may_hide_requests |= !has_run || variation.control & IR_VARIES_ERRATICALLY;
    range->is_open |= range->may_hide_requests || variation.address & IR_VARIES_IN_PATTERN;
    range->depends_on_data |= ((variation.control | variation.address) & IR_VARIES_WITH_DATA) != 0;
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

static bool judge_traffic(const struct run *run, const struct site_totals *totals)
{
    const struct site *sites = run->executable->sites.items;
    size_t count = run->executable->sites.count;
    struct map entered = {0};
    bool fits = true;

    for (size_t i = 0; fits && i < count; i++)
        fits = !totals[i].counts.requests || enter(&entered, sites[i].variation.region);
    for (size_t i = 0; fits && i < count; i++)
        if (totals[i].counts.requests || may_run_elsewhere(&entered, sites[i].variation.region))
            judge_site(sites[i].variation, &totals[i], &run->result->ranges[sites[i].rule.traffic]);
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
        work[kind].depends_on_data |= (block->variation.control & IR_VARIES_WITH_DATA) != 0;
    }
}

static bool judge_routine(const struct run *run, const struct routine *routine)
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
    }
    map_free(&entered);
    return fits;
}

bool certainty_judge(const struct run *run, const struct site_totals *totals)
{
    const struct executable *executable = run->executable;
    bool fits = judge_traffic(run, totals);

    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
        run->result->work[kind].is_undercounted = executable->ir.needs.skipped.of[kind] > 0;
    /* A whole launch leaves nothing to judge, unless it is to stand for others. */
    if (run->result->sampled || executable->addresses_only)
        for (uint32_t i = 0; fits && i < executable->ir.function_count; i++)
            fits = judge_routine(run, &executable->routines[i]);
    return fits;
}
