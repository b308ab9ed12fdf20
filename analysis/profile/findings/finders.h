/* What the files of this folder share. */
#pragma once

#include "analysis/profile/findings.h"
#include "base/text.h"

#define LEAST_PERCENT_OF_PEAK 80

/* Fills in the source and site of a finding of that kind. False if the variant has none. */
typedef bool finder(const struct variant *variant, struct finding *finding);

finder find_spills, find_local_array;
finder find_conflicts;
finder find_uncoalesced, find_near_peak, find_rereads, find_host_memory;
finder find_little_reuse, find_small_grid, find_low_occupancy, find_short_launches;

/* The simulated site of that kind that costs the most, and the cost of them all. */
const struct site_record *costliest(const struct variant *variant, enum site_kind kind,
                                    uint64_t (*cost)(const struct site_record *), double *total);
uint64_t sectors_at(const struct site_record *site);
uint64_t wasted_sectors_at(const struct site_record *site);

/* Whether it was launched, and has enough of the run's time if that is known. */
bool matters(const struct variant *variant);
/* Whether the resource could be what limits a launched kernel. True where its time is unknown. */
bool may_limit(const struct variant *variant, enum resource resource);

/* Zeroed where the launch has no floor, or the finding is not about wasted work. */
struct finding_cost cost_of(const struct variant *variant, const struct finding *finding);
/* The share of the busiest resource's time that more reuse could save, at best. */
double share_spent_reloading(const struct variant *variant);
