/* Reads a profile into a summary. */
#pragma once

#include "analysis/binary/pattern.h"
#include "analysis/profile/summary.h"

/* Zeroed, it selects everything. */
struct summary_options {
    const struct pattern *kernel;
    const struct pattern *range; /* keeps the launches whose NVTX path matches */
    bool by_range;               /* a variant for each range as well */
};

/*
 * `paths` are as for store_open, and `options` may be NULL. It takes 8 bytes of memory for each
 * launch while it runs. Call summary_free even after a failure.
 */
bool summary_load(struct summary *summary, const char *const *paths, size_t count,
                  const struct summary_options *options, struct error *err);
