#pragma once

#include "schemas/tables/metric.h"
#include "simulator/simulator.h"

/* Sets the metrics of work.def. Those of traffic.def must be set already. */
void simulation_work(const struct sim_result *result, enum cause sampled, struct figures *figures);
