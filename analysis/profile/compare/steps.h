/* The steps of comparison_load, for this directory and its tests. */
#pragma once

#include "analysis/profile/compare/comparison.h"

/* Builds the lineages from the revisions' variants. A rename that pairs nothing is an error. */
bool comparison_pair(struct comparison *comparison, const char *const *renames, size_t rename_count,
                     struct error *err);

/* Fills each version's time and shift. False when memory runs out. */
bool lineage_measure_times(struct lineage *lineage, size_t revision_count);

/* Whether any figure differs from the baseline's, beyond noise, or the kernel comes or goes. */
bool lineage_has_changed(const struct comparison *comparison, const struct lineage *lineage);

bool variants_share_shape(const struct variant *a, const struct variant *b);
/* The model of GPU that ran it; NULL for a kernel that was not launched. */
const char *variant_device_name(const struct variant *variant);
