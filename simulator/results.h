/* From what the workers counted to a sim_result. */
#pragma once

#include "simulator/machine/machine.h"

/*
 * Fills in the sites, totals, bounds and DRAM traffic of a finished run. False when memory runs
 * out.
 */
bool results_gather(struct run *run);
