/*
 * Sorts a launch's memory instructions into groups whose addresses move alike from block to block.
 */
#pragma once

#include "simulator/traffic/probe.h"
#include "simulator/traffic/replay.h"
#include "simulator/traffic/strides.h"

#define QUANTILES 32
#define NO_GROUP UINT32_MAX

enum motion {
    MOTION_STRIDED,
    MOTION_LOCAL,
    MOTION_SCATTERED, /* every block sprays the same region */
    MOTION_UNKNOWN,
};

struct group {
    enum motion motion;
    bool is_rough; /* its strides are only a trend, which blocks stray from */
    uint64_t allocation, allocation_bytes;
    uint64_t low, high; /* the places that the probes reached */
    union {
        struct strides strides;
        uint64_t quantiles[QUANTILES + 1]; /* of a scatter's lines */
    };
};

struct movement {
    ARRAY(struct group) groups;
    uint32_t *group_of_site; /* NO_GROUP for a site that no probe ran */
    bool has_enough_probes;  /* without, all global addresses are unknown */
};

/* The probes have been arranged. False when memory runs out; free the movement either way. */
bool movement_learn(struct movement *movement, const struct dram_launch *launch,
                    const probe_list *probes);
void movement_free(struct movement *movement);
