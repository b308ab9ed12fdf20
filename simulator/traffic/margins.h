/* How far the blocks that did not run can move a sample's counts. */
#pragma once

#include <stddef.h>

#include "simulator/simulator.h"
#include "simulator/traffic/sample.h"

/* The blocks of a larger sample still count, but the margins rest on this many. */
#define MAX_COMPARED_BLOCKS 4096

struct block_totals {
    struct sim_counts of[SIM_TRAFFIC_COUNT];
    uint64_t bulk_sectors[SIM_TRAFFIC_COUNT];
    uint64_t work[SIM_WORK_COUNT];
    bool has_run;
};

struct sampled_blocks {
    const struct sample *sample;
    const struct block_totals *blocks; /* by turn */
    uint64_t finished[SAMPLE_STRATA];
    uint32_t block_warps;
};

/* These set the two ends around the grid's count, given whether the range is open. */
void margins_of_counts(const struct sampled_blocks *seen, enum sim_traffic traffic,
                       const struct sim_counts *total, struct sim_range *range);
void margins_of_bulk(const struct sampled_blocks *seen, enum sim_traffic traffic, bool is_open,
                     struct sim_amount *sectors);
void margins_of_work(const struct sampled_blocks *seen, enum sim_work kind,
                     struct sim_work_total *total);
