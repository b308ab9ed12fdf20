/*
 * A witness is a block whose shared requests are kept lane by lane, so that they can be replayed
 * under other layouts. Keeping one costs far more than counting it, so each site gives only its
 * first few; after those, loops repeat themselves.
 */
#pragma once

#include "base/array.h"
#include "simulator/traffic/request.h"

/* The first block, and one from the middle. */
#define WITNESSES 2

struct kept_request {
    uint32_t addresses[WARP_LANES];
    uint32_t mask, site;
    uint16_t warp, wavefronts, conflicts;
};

/* Zeroed, it keeps nothing. One thread fills it. */
struct witness {
    uint64_t turn;                       /* of its block */
    uint16_t *room;                      /* by site: how many more requests to keep */
    ARRAY(struct kept_request) requests; /* in the order of running */
};

/* False when memory runs out; close it either way. */
bool witness_open(struct witness *witness, uint64_t turn, const struct request_rule *rules,
                  size_t site_count);
void witness_close(struct witness *witness);

/* Accepts NULL. */
static inline bool witness_wants(const struct witness *witness, uint32_t site)
{
    return witness && witness->room[site];
}

void witness_keep(struct witness *witness, uint32_t site, uint32_t warp,
                  const uint64_t addresses[WARP_LANES], uint32_t mask, struct request_cost cost);
