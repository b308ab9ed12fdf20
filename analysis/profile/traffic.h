/* Turns the samples of one kernel and shape into its figures per launch. */
#pragma once

#include "analysis/profile/variant.h"
#include "base/map.h"
#include "schemas/store/profile_read.h"

/* The weighted mean of one metric from one source: of warm samples, once there is one. */
struct mean {
    double sum, weight;
    uint8_t source, bound;
    uint16_t cause;
    bool warm;
};

struct site_mean {
    struct site_record site; /* its counts are filled in at the end, from these sums */
    double requests, wavefronts, conflicts, sectors, ideal_sectors;
};

/* Zeroed, it has no samples. */
struct traffic {
    struct mean measured[METRIC_COUNT], simulated[METRIC_COUNT];

    struct simulation_record simulation;
    struct mean site_samples; /* the simulated samples that the sites are the mean of */
    ARRAY(struct site_mean) sites;
    struct map site_index;
    struct site_record *mean_sites;
};

/* Add every sample before any site. Strings are copied into `arena`. */
void traffic_add_sample(struct traffic *traffic, const struct sample_row *sample,
                        const struct figures *figures, struct arena *arena);
bool traffic_add_site(struct traffic *traffic, const struct sample_row *sample,
                      const struct site_record *site, struct arena *arena);

/*
 * Fills the traffic and the DRAM rates of `figures`, which holds the traced duration if there is
 * one, and what `launches` says of samples. `traffic` is NULL for a shape with none.
 */
bool traffic_apply(struct traffic *traffic, struct arena *arena, struct launches *launches,
                   struct figures *figures);

/* Accepts NULL. */
void traffic_free(struct traffic *traffic);
