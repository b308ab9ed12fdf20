/* Decides which probe stands in for each block of a grid, where blocks differ in their work. */
#pragma once

#include "simulator/traffic/template.h"

#define NO_TREND 3

struct representative {
    const struct probe *probe;
    size_t template; /* its own, or that of a probe that did the same work */
};

struct assignment {
    const uint32_t *grid;
    struct template templates[MAX_PROBES];
    size_t template_count; /* 0 where no probe kept its accesses */

    /* In order along the trend's axis, or else by zone. */
    struct representative representatives[MAX_PROBES];
    size_t representative_count;
    struct {
        size_t first, count;
    } zones[GRID_ZONES];

    unsigned trend_axis;    /* along which work only rises or only falls */
    struct growth *growths; /* by group */
    bool trusts_scouts;     /* to show the trend, since few blocks ran in full */
    bool is_uneven;         /* work differs between blocks in a way that neither explains */
};

/* The probes have been arranged. False when memory runs out; free the assignment either way. */
bool assignment_make(struct assignment *assignment, const struct dram_launch *launch,
                     const probe_list *probes, const struct movement *movement);
void assignment_free(struct assignment *assignment);

/* The index of the block's template. There must be one. */
size_t assignment_choose(const struct assignment *assignment, const uint32_t block[3],
                         uint64_t ordinal);
