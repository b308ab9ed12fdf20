/* From the scenarios' counts to estimates with a range. */
#pragma once

#include "simulator/simulator.h"
#include "simulator/traffic/replay.h"

/* In sectors. */
struct outcome {
    double read[SCENARIO_COUNT], written[SCENARIO_COUNT];
    double footprint_read, footprint_written;
};

/* What the model says of one site. */
struct site_outcome {
    uint64_t reread_bytes;
    bool is_unpredictable;
};

/* Sets the traffic and the footprint. */
void outcome_describe(const struct outcome *outcome, struct sim_dram *dram);

uint64_t sectors_to_bytes(double sectors);
struct sim_estimate estimate_exact(double sectors);
