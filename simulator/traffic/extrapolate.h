/*
 * DRAM traffic of a whole launch from a few of its blocks: learns how addresses move across the
 * grid, makes every other block by moving one that ran, and replays them all.
 */
#pragma once

#include "simulator/traffic/outcome.h"
#include "simulator/traffic/probe.h"

/* Fills in `dram`, but for its host bytes, and `sites`. False when memory runs out. */
bool extrapolate(const struct dram_launch *launch, probe_list *probes, struct sim_dram *dram,
                 struct site_outcome *sites);
