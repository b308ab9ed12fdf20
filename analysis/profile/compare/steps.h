/* The steps of comparison_load, for this directory and its tests. */
#pragma once

#include "analysis/profile/compare/comparison.h"

/* Builds the lineages from the revisions' variants. A rename that pairs nothing is an error. */
bool comparison_pair(struct comparison *comparison, const char *const *renames, size_t rename_count,
                     struct error *err);

/* Sets `namesake` in the revision's versions. False when memory runs out. */
bool comparison_find_namesakes(struct comparison *comparison, size_t revision);

/* Sets each revision's `broken` and `unlike_baseline`. False when memory runs out. */
bool comparison_examine_runs(struct comparison *comparison);

/* Fills each version's time and shift. False when memory runs out. */
bool lineage_measure_times(struct lineage *lineage, size_t revision_count);

/* Fills each version's `overall` and `step`, once its times are measured. */
void lineage_judge(struct lineage *lineage, size_t revision_count, double least_effect);
struct overall variants_judge_floors(const struct variant *before, const struct variant *after);

/* The version's figure, which says nothing where it has no variant. */
struct figure version_figure(const struct version *version, enum metric metric);
struct change versions_change(const struct version *before, const struct version *after,
                              enum metric metric, double least_effect);

/* Whether any figure differs from the baseline's, beyond noise, or the kernel comes or goes. */
bool lineage_has_changed(const struct comparison *comparison, const struct lineage *lineage);

/* Whether only a number that the compiler dealt out names the kernel, as for a lambda. */
bool variant_is_numbered(const struct variant *variant);
bool variants_share_shape(const struct variant *a, const struct variant *b);
