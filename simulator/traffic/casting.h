/* Decides which probe stands in for each block of a grid, where blocks differ in their work. */
#pragma once

#include "simulator/traffic/template.h"

#define NO_TREND 3

struct role {
    const struct probe *probe;
    size_t template; /* its own, or that of a probe that did the same work */
};

struct casting {
    const uint32_t *grid;
    struct template templates[MAX_PROBES];
    size_t template_count; /* 0 where no probe kept its accesses */

    /* In order along the trend's axis, or else by zone. */
    struct role roles[MAX_PROBES];
    size_t role_count;
    struct {
        size_t first, count;
    } zones[GRID_ZONES];

    unsigned trend_axis;    /* along which work only rises or only falls */
    struct growth *growths; /* by group */
    bool trusts_scouts;     /* to show the trend, since few blocks ran in full */
    bool is_uneven;         /* work differs between blocks in a way that neither explains */
};

/* The probes have been arranged. False without memory; free the casting either way. */
bool casting_make(struct casting *casting, const struct dram_launch *launch,
                  const probe_list *probes, const struct movement *movement);
void casting_free(struct casting *casting);

/* The index of the block's template. There must be one. */
size_t casting_choose(const struct casting *casting, const uint32_t block[3], uint64_t ordinal);
