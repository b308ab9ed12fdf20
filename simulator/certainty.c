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

    range->is_open |= !has_run || variation.control & IR_VARIES_ERRATICALLY ||
                      variation.address & IR_VARIES_IN_PATTERN;
    range->depends_on_data |= ((variation.control | variation.address) & IR_VARIES_WITH_DATA) != 0;
    range->may_conflict |= !has_run || may_conflict(variation, totals);
}

bool certainty_judge(const struct executable *executable, const struct site_totals *totals,
                     struct sim_range ranges[SIM_TRAFFIC_COUNT])
{
    const struct site *sites = executable->sites.items;
    struct map entered = {0};
    bool fits = true;

    for (size_t i = 0; fits && i < executable->sites.count; i++)
        if (totals[i].counts.requests)
            fits = map_insert(&entered, &sites[i].variation.region, sizeof(uint32_t));
    for (size_t i = 0; fits && i < executable->sites.count; i++) {
        uint32_t region = sites[i].variation.region;

        /* If its region ran and it did not, what kept it from running is the same in every block.
         */
        if (totals[i].counts.requests || (region && !map_find(&entered, &region, sizeof region)))
            judge_site(sites[i].variation, &totals[i], &ranges[sites[i].rule.traffic]);
    }
    map_free(&entered);
    return fits;
}
