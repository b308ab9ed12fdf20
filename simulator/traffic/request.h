/* What one request costs: one warp's addresses at one machine instruction. */
#pragma once

#include "simulator/ir/attributes.h"
#include "simulator/simulator.h"
#include "simulator/traffic/lines.h"

struct request_rule {
    enum sim_traffic traffic;
    uint8_t lane_bytes; /* a power of two */
    uint8_t combining;  /* enum ir_combining */
    bool may_pair;
};

struct request_cost {
    uint16_t requests, wavefronts, conflicts, sectors, ideal_sectors, l1_wavefronts;
    /* Global memory: one lane from each sector; and, if near, the sectors from the lowest on. */
    uint32_t sector_lanes, sector_bits;
};

/* `mask` is not empty. The cost is the same for addresses that are all moved by 32 bytes. */
typedef struct request_cost cost_function(struct request_rule rule,
                                          const uint64_t addresses[WARP_LANES], uint32_t mask);

/* The distance from one active lane's address to the next's, if more than half agree on it. */
bool request_stride(const uint64_t addresses[WARP_LANES], uint32_t mask, int64_t *stride_bytes);

static inline enum ir_space traffic_space(enum sim_traffic traffic)
{
    return traffic < SIM_GLOBAL_LOAD ? IR_SHARED : traffic < SIM_LOCAL_LOAD ? IR_GLOBAL : IR_LOCAL;
}

static inline void counts_add(struct sim_counts *sum, const struct sim_counts *part)
{
    sum->requests += part->requests;
    sum->wavefronts += part->wavefronts;
    sum->conflicts += part->conflicts;
    sum->sectors += part->sectors;
    sum->ideal_sectors += part->ideal_sectors;
    sum->l1_wavefronts += part->l1_wavefronts;
    sum->first_sectors += part->first_sectors;
}
