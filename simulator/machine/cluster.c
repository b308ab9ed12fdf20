/* How the blocks of a cluster meet. At its barrier, a warp arrives and waits in two steps. */
#include "simulator/machine/machine.h"

#define PAIRING_OFFSET 0x40
#define MBARRIER_FOR_ONE_ARRIVAL 0x7ffff800001ffffe

/* No code writes this, so the driver must. It follows from what ptxas's allocator waits for. */
void cluster_prepare_pair(struct block *block)
{
    const struct {
        uint64_t mbarriers[2];
        uint32_t awaited_parity; /* the even block goes first */
    } pairing = {{MBARRIER_FOR_ONE_ARRIVAL, MBARRIER_FOR_ONE_ARRIVAL}, 1 - block->rank % 2};

    memcpy(block->shared + PAIRING_OFFSET, &pairing, sizeof pairing.mbarriers + WORD_BYTES);
}

static void release_if_complete(struct block *blocks, uint32_t count)
{
    for (const struct block *block = blocks; block < blocks + count; block++)
        if ((uint32_t)__builtin_popcount(block->cluster_arrivals) < block->living_warps)
            return;
    traffic_barrier(blocks->metered);
    for (struct block *block = blocks; block < blocks + count; block++) {
        each_lane (index, block->cluster_waiters)
            warp_pass_barrier(&block->warps[index]);
        block->cluster_arrivals = block->cluster_waiters = 0;
    }
}

static void review(const struct warp_state *state)
{
    release_if_complete(state->block - state->block->rank, state->worker->run->cluster_blocks);
}

void cluster_arrive(struct warp_state *state)
{
    state->block->cluster_arrivals |= 1U << state->index;
    warp_pass_barrier(state);
    review(state);
}

void cluster_wait(struct warp_state *state)
{
    if (state->block->cluster_arrivals >> state->index & 1)
        state->block->cluster_waiters |= 1U << state->index;
    else
        warp_pass_barrier(state);
}

void cluster_note_exit(struct warp_state *state)
{
    state->block->cluster_arrivals &= ~(1U << state->index);
    review(state);
}
