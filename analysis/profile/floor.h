/*
 * A launch cannot end before its busiest resource has done its work. That time is its floor. It
 * comes from published rates at the boost clock, and leaves out all waiting.
 */
#pragma once

#include "schemas/tables/record.h"

enum resource {
    RESOURCE_DRAM,
    RESOURCE_L2,
    RESOURCE_L1, /* with shared memory, which is a part of it */
    RESOURCE_LOAD_STORE,
    RESOURCE_FP32,
    RESOURCE_FP64,
    RESOURCE_INTEGER,
    RESOURCE_SPECIAL,
    RESOURCE_TENSOR,
    RESOURCE_ISSUE,
    RESOURCE_COUNT
};

/* Zeroed, it is unknown. */
struct floor {
    double ns[RESOURCE_COUNT]; /* the least time of each; 0 without work, or without a known rate */
    enum resource busiest, runner_up;
    double most_ns;  /* what the floor might be, if all of the launch's traffic were known */
    const char *gpu; /* whose rates it is from */
    bool l1_is_mostly_shared;
    /*
     * The mean multiprocessor's work over the busiest one's: below 1 where blocks do not go round.
     */
    double busy_share;
    double gpu_wide_ns; /* of what all multiprocessors share, which more blocks cannot shorten */
};

static inline double floor_ns(const struct floor *floor)
{
    return floor->ns[floor->busiest];
}

static inline bool floor_is_known(const struct floor *floor)
{
    return floor_ns(floor) > 0;
}

/* "DRAM", "load/store" and so on. L1 is "shared" where that is most of its work. */
const char *floor_resource_name(const struct floor *floor, enum resource resource);
/* Lists the resources that have a time, the busiest first. Returns how many there are. */
size_t floor_rank(const struct floor *floor, enum resource ranked[RESOURCE_COUNT]);

/* What a whole GPU can do in a second; 0 is unknown. */
struct roofs {
    double dram_bytes, fp32_flops, fp64_flops, tensor_flops;
};

struct roofs roofs_of(const struct device_record *device);

struct launches;

/* Sets the launches' floor and its metrics, from the other figures. Call after rates_derive. */
void floor_derive(struct figures *figures, struct launches *launches);
