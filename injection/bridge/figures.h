/* A simulator's result in the terms of a profile. */
#pragma once

#include "base/arena.h"
#include "schemas/tables/record.h"
#include "simulator/simulator.h"

/*
 * Sets the figures of a launch that finished, and how it was simulated. Those that are estimates
 * because only some blocks ran get the cause `sampled`.
 */
void simulation_describe(const struct sim_result *result, enum executed executed,
                         enum cause sampled, struct sample_record *sample);

/* Its result->site_count sites, which borrow the module's strings. NULL when memory runs out. */
struct site_record *simulation_sites(const struct sim_result *result, struct arena *arena);

/* Marks the figures that a launch with the same arguments and other data need not repeat. */
void simulation_doubt_other_launches(const struct sim_result *result, struct figures *figures);
/* For a launch under `ignores_data`: makes lower bounds of the figures that depend on data. */
void simulation_leave_out_data(const struct sim_result *result, struct figures *figures);
