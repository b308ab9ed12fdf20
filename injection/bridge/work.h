#pragma once

#include "schemas/tables/metric.h"
#include "simulator/simulator.h"

/* Why all of a launch's figures are lower bounds, or CAUSE_NONE. */
enum cause simulation_why_partial(const struct sim_result *result);

/* Sets the metrics of work.def. Those of traffic.def must be set already. */
void simulation_work(const struct sim_result *result, enum cause sampled, struct figures *figures);
/* Whether it is an instruction count, or L1's, and would change with what is in device memory. */
bool simulation_work_follows_data(const struct sim_result *result, enum metric metric);
