/* Gathers every cause of missing data that a summary touches, each once. */
#pragma once

#include "analysis/profile/summary.h"

/* Adds a note for each cause that the variants' figures name. False when memory runs out. */
bool summary_explain(struct summary *summary);
/* Adds a note that no figure names. `detail` is borrowed and may be NULL. */
bool summary_add_note(struct summary *summary, enum cause cause, const char *detail);
