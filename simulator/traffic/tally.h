/*
 * Counting without costing every request. An instruction's lanes nearly always keep the same
 * distances from each other, so a request usually costs what the last one did.
 */
#pragma once

#include "simulator/traffic/request.h"

/* A warp's addresses, as distances from the first active lane's. */
struct pattern {
    _Alignas(64) int32_t offsets[WARP_LANES]; /* 0 in inactive lanes */
    uint64_t base;
    uint64_t version; /* a multiple of 32, which grows when anything but the base changes */
    int64_t low, high;
    uint32_t mask;
    uint32_t offset_bits; /* the union of the offsets' bits, for checking alignment */
    uint32_t phase_bits;  /* the bits of the base that can change a request's sectors */
    int32_t step;         /* where all 32 lanes are evenly spaced; otherwise 0 */
    bool scattered;       /* the lanes are too far apart for any of the above */
};

/* A site's costliest request; of equals, the one in the block that runs first. */
struct worst_request {
    uint32_t cost;
    uint64_t turn;
    bool has_stride;
    int64_t stride_bytes;
};

static inline unsigned worst_request_lanes(struct worst_request worst)
{
    return worst.cost & 0xff;
}

/* One site's requests on one thread. */
struct tally {
    uint64_t key; /* the pattern's version and the base's phase, for which `cost` holds */
    uint64_t repeats;
    struct request_cost cost;
    struct request_rule rule;
    bool in_host_memory; /* some request was */

    struct sim_counts counts;
    struct worst_request worst;
};

/*
 * Settles the requests so far, and finds the cost of those that follow. `turn` is the running
 * block's.
 */
void tally_update_cost(struct tally *tally, cost_function *cost_of,
                       const uint64_t addresses[WARP_LANES], uint32_t mask, uint64_t turn);

/* Moves the tally's counts into `counts`. */
void tally_collect(struct tally *tally, struct sim_counts *counts);
