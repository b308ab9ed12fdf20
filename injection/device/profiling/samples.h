/*
 * Stores every launch's counts in few rows. A launch that repeats an earlier one's counts adds to
 * its weight. Once a shape has many different samples, its other launches are stored as means.
 */
#pragma once

#include "schemas/tables/record.h"
#include "simulator/simulator.h"

enum { SAMPLES_KEPT_APART = 16 };

/* Of one shape. Zeroed, with `shape_id` set, it is ready; it must never move or be freed. */
struct samples {
    uint32_t shape_id;
    uint64_t launches;
    struct {
        uint64_t hash;
        uint32_t id;
    } kept[SAMPLES_KEPT_APART];
    size_t kept_count;
    struct pooled *pooled;
};

/* With a `failure` the launch has no counts, and `result` may be NULL. */
void samples_add(struct samples *samples, const struct sim_result *result, enum executed executed,
                 enum cause failure, bool with_sites);
/* Hands the means so far to the recorder. Any thread may call this, during a launch too. */
void samples_drain(void);
