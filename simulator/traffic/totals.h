/* From what the threads' meters hold to the whole grid's traffic. */
#pragma once

#include "simulator/traffic/meter.h"

struct site_totals {
    struct sim_counts counts; /* scaled up where the grid was sampled */
    struct worst_request worst;
    struct site_outcome dram;
    bool in_host_memory;
};

/* A bulk copy or a texture fetch moves sectors without a request. */
static inline bool site_has_run(const struct site_totals *totals)
{
    return totals->counts.requests || totals->counts.sectors;
}

/* After the last block. Fills in `dram`, and `sites` for each site. False when memory runs out. */
bool traffic_total(const struct traffic *traffic, struct meter *meters, size_t meter_count,
                   struct site_totals *sites, struct sim_dram *dram);
