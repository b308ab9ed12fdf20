/* From what the workers counted to a sim_result. */
#pragma once

#include "simulator/machine/machine.h"

/* Fills in the sites, totals, bounds and footprints of a finished run. False without memory. */
bool results_gather(struct run *run);

/*
 * Fills in the footprints. The growths are the whole grid's traffic over the sample's, for reads
 * and for writes. False without memory.
 */
bool results_gather_footprints(struct run *run, const double growths[2]);
