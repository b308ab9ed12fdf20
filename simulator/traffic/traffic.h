/*
 * How memory instructions hand over their addresses. This is all that they know of traffic/, and
 * all that it learns of them. The caller has checked every address.
 *
 * A request comes as a pattern and the address of its first active lane, or else lane by lane.
 */
#pragma once

#include "simulator/traffic/meter.h"

/* A warp, as the source of requests. */
struct requester {
    struct meter *meter;
    struct tally *tallies; /* the meter's, close at hand */
    struct metered_block *block;
    uint32_t warp;
    uint64_t instructions; /* that it has run, counted at the end of each basic block */
};

static inline void traffic_shared(const struct requester *from, uint32_t site,
                                  const struct pattern *pattern, uint32_t address);
/* The same for a word-aligned address, if the site's last request had this pattern. Else false. */
static inline bool traffic_shared_again(const struct requester *from, uint32_t site,
                                        const struct pattern *pattern);
static inline void traffic_local(const struct requester *from, uint32_t site,
                                 const struct pattern *pattern, uint32_t address);
static inline void traffic_global(const struct requester *from, uint32_t site,
                                  const struct pattern *pattern, uint64_t address,
                                  struct footprint *allocation);

/* In the site's space. `allocations` has each active lane's, if that space is global. */
void traffic_lanes(const struct requester *from, uint32_t site,
                   const uint64_t addresses[WARP_LANES], uint32_t mask,
                   struct footprint *const allocations[WARP_LANES]);

/* Global bytes that reach L2 without a load's or a store's request. Only sectors count. */
void traffic_bulk(const struct requester *from, uint32_t site, uint64_t address, uint64_t bytes,
                  struct footprint *allocation);

/* A hint that a request for this address of the allocation is coming. */
static inline void traffic_prefetch(const struct footprint *allocation, uint64_t address);

/* The warps of a block have met. */
static inline void traffic_barrier(struct metered_block *block)
{
    trace_barrier(&block->trace);
}

#include "simulator/traffic/traffic_inline.h"
