/* Turns the samples of one kernel and shape into its figures per launch. */
#pragma once

#include "analysis/profile/means.h"
#include "analysis/profile/variant.h"
#include "base/map.h"

struct site_sums {
    struct site_record site; /* its counts are filled in at the end, from these sums */
    double requests, wavefronts, conflicts, sectors, ideal_sectors, reread_bytes;
    uint64_t replayed_conflicts; /* of the copy whose lanes and fixes `site` has */
};

/* Zeroed but for `launches`, it has no samples. */
struct traffic {
    uint64_t launches; /* of this kernel and shape, sampled or not */
    struct means measured, simulated;

    struct simulation_record simulation;
    ARRAY(struct site_sums) sites;
    struct map site_index;
    struct site_record *mean_sites;
};

/* Add every sample before any site. Strings are copied into `arena`. False when memory runs out. */
bool traffic_add_sample(struct traffic *traffic, const struct sample_row *sample,
                        const struct figures *figures);
bool traffic_add_site(struct traffic *traffic, const struct sample_row *sample,
                      const struct site_record *site, struct arena *arena);

/*
 * Fills the traffic and the DRAM rates of `figures`, which holds the compiled figures and any
 * traced duration, and what `launches` says of samples. `traffic` is NULL for a shape with none.
 */
bool traffic_apply(struct traffic *traffic, struct arena *arena, struct launches *launches,
                   struct figures *figures);

/* Accepts NULL. */
void traffic_free(struct traffic *traffic);
