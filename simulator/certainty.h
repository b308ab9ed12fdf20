/* What a kernel's code says of the blocks and launches that did not run. */
#pragma once

#include "simulator/machine/executable.h"
#include "simulator/traffic/totals.h"

/* Sets the flags of each kind of traffic's range. `totals` is by site. False without memory. */
bool certainty_judge(const struct executable *executable, const struct site_totals *totals,
                     struct sim_range ranges[SIM_TRAFFIC_COUNT]);
