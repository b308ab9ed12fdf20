/* What a kernel's code says of the blocks and launches that did not run. */
#pragma once

#include "simulator/machine/machine.h"
#include "simulator/traffic/totals.h"

/*
 * Sets the flags of the result's ranges and work. `totals` is by site. False when memory runs out.
 */
bool certainty_judge(const struct run *run, const struct site_totals *totals);
