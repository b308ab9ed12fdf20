/* All that a simulation needs of a launch but the device's memory, copied without a driver call. */
#pragma once

#include "injection/shadow/allocations.h"
#include "injection/shadow/code.h"
#include "injection/shadow/outline.h"

struct snapshot {
    enum cause failure; /* why it cannot be simulated */
    const char *detail; /* may be NULL */

    const struct outline *outline;
    const struct device *device;
    struct code_request code;
    struct launch_shape shape;
    struct launch_attributes attributes;
    uint8_t *parameters;
    ARRAY(struct seen_allocation) allocations; /* those that the parameters point into */
};

/* For the callback of a launch. NULL when memory runs out. */
struct snapshot *snapshot_take(const struct launch_call *call, const struct device *device,
                               const struct outline *outline);
/* Whether two of its parameters point into one allocation. */
bool snapshot_has_overlap(const struct snapshot *snapshot);
/* Accepts NULL. */
void snapshot_free(struct snapshot *snapshot);
