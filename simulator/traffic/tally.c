#include "simulator/traffic/tally.h"

static void settle(struct tally *tally)
{
    tally->counts.requests += tally->repeats * tally->cost.requests;
    tally->counts.wavefronts += tally->repeats * tally->cost.wavefronts;
    tally->counts.conflicts += tally->repeats * tally->cost.conflicts;
    tally->counts.sectors += tally->repeats * tally->cost.sectors;
    tally->counts.ideal_sectors += tally->repeats * tally->cost.ideal_sectors;
    tally->counts.l1_wavefronts += tally->repeats * tally->cost.l1_wavefronts;
    tally->repeats = 0;
}

void tally_update_cost(struct tally *tally, cost_function *cost_of,
                       const uint64_t addresses[WARP_LANES], uint32_t mask, uint64_t turn)
{
    settle(tally);
    tally->key = 0;
    tally->cost = cost_of(tally->rule, addresses, mask);

    /* A fuller warp shows the stride better, so it wins a tie. */
    uint32_t cost = (tally->cost.wavefronts + tally->cost.sectors) << 8 | __builtin_popcount(mask);

    if (cost > tally->worst.cost) {
        tally->worst = (struct worst_request){cost, turn};
        tally->worst.has_stride = request_stride(addresses, mask, &tally->worst.stride_bytes);
    }
}

void tally_collect(struct tally *tally, struct sim_counts *counts)
{
    settle(tally);
    counts_add(counts, &tally->counts);
    tally->counts = (struct sim_counts){0};
}
