/* A simulator's result in the terms of a profile. */
#pragma once

#include "base/arena.h"
#include "schemas/tables/record.h"
#include "simulator/simulator.h"

/*
 * Sets the traffic figures of a launch that finished. Those that are estimates because only some
 * blocks ran get the cause `sampled`.
 */
void simulation_figures(const struct sim_result *result, enum cause sampled,
                        struct figures *figures);

/* Its result->site_count sites, which borrow the module's strings. NULL when memory runs out. */
struct site_record *simulation_sites(const struct sim_result *result, struct arena *arena);
