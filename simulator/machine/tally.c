#include "simulator/machine/machine.h"

struct view no_view;

void tally_settle(struct tally *tally)
{
    tally->counts.requests += tally->repeats * tally->cost.requests;
    tally->counts.wavefronts += tally->repeats * tally->cost.wavefronts;
    tally->counts.conflicts += tally->repeats * tally->cost.conflicts;
    tally->counts.sectors += tally->repeats * tally->cost.sectors;
    tally->counts.ideal_sectors += tally->repeats * tally->cost.ideal_sectors;
    tally->repeats = 0;
}

void tally_reprice(struct warp *warp, uint32_t site, const uint64_t addresses[WARP_LANES],
                   uint32_t mask)
{
    struct warp_state *state = state_of(warp);
    const struct executable *executable = executable_of(state);
    struct tally *tally = &warp->tallies[site];

    tally_settle(tally);
    tally->key = 0;
    tally->cost = executable->steps.price(executable->sites.items[site].rule, addresses, mask);

    /* A fuller warp shows the stride better, so it wins a tie. */
    uint32_t cost = (tally->cost.wavefronts + tally->cost.sectors) << 8 | __builtin_popcount(mask);

    if (cost > tally->worst_cost) {
        tally->worst_cost = cost;
        tally->worst_ordinal = state->block->ordinal;
        tally->has_stride = request_stride(addresses, mask, &tally->stride_bytes);
    }
}

void tally_retarget(struct worker *worker, uint32_t site, struct view *view)
{
    struct tally *tally = &worker->tallies[site];

    if (tally->view->spans)
        tally->view->spans[site] = tally->span;
    tally->view = view;
    tally->span =
        view->spans && view->spans[site].high ? view->spans[site] : (struct span){UINT64_MAX, 0};
}

void tally_collect(struct worker *worker, struct sim_counts *counts)
{
    for (size_t site = 0; site < worker->run->executable->sites.count; site++) {
        struct tally *tally = &worker->tallies[site];

        tally_settle(tally);
        counts_add(&counts[site], &tally->counts);
        tally->counts = (struct sim_counts){0};
    }
}

void warp_count(struct warp *warp, const struct op *op, uint32_t site,
                const uint64_t addresses[WARP_LANES], uint32_t mask)
{
    if (mask)
        state_of(warp)->worker->run->executable->steps.count(warp, op, site, addresses, mask);
}

void warp_unmodelled(struct warp *warp, const struct op *op)
{
    struct worker *worker = state_of(warp)->worker;

    if (!worker->unmodelled)
        worker->unmodelled = op->data;
}
