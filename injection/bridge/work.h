#pragma once

#include "schemas/tables/metric.h"
#include "simulator/simulator.h"

/* Why all of a launch's figures are lower bounds, or CAUSE_NONE. */
enum cause simulation_why_partial(const struct sim_result *result);

/* Sets the metrics of work.def. Those of traffic.def must be set already. */
void simulation_work(const struct sim_result *result, enum cause sampled, struct figures *figures);
/* Marks the instruction counts that depend on data. */
void simulation_doubt_other_work(const struct sim_result *result, struct figures *figures);
