/* How far the blocks that did not run can move a sample's counts. */
#pragma once

#include "simulator/simulator.h"
#include "simulator/traffic/sample.h"

/* The blocks of a larger sample still count, but the margins rest on this many. */
#define MAX_COMPARED_BLOCKS 4096

struct block_totals {
    struct sim_counts of[SIM_TRAFFIC_COUNT];
    bool has_run;
};

/* What is known of one kind of traffic in a sample. */
struct sampled_traffic {
    const struct sample *sample;
    const struct block_totals *blocks; /* by turn */
    const uint64_t *finished;          /* by stratum */
    enum sim_traffic traffic;
    uint32_t block_warps;
};

/* Sets the range's two ends around `total`, given what its flags say. */
void margins_find(const struct sampled_traffic *seen, const struct sim_counts *total,
                  struct sim_range *range);
