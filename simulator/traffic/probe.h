/* What is kept of a sampled block, so that the blocks that did not run can be modelled on it. */
#pragma once

#include "simulator/traffic/lines.h"

#define MAX_PROBES 64
#define GRID_ZONES 27

/* Where one site's requests went in one block. */
struct extent {
    uint64_t requests;
    uint64_t first, low, high; /* places: of the first thread's first access, and of the extremes */
    uint64_t allocation_bytes;
    uint32_t first_thread;
};

struct probe {
    uint32_t block[3];
    uint32_t duration;
    struct extent *extents; /* by site */
    line_accesses accesses; /* to every line */
    bool has_accesses;      /* false where there were too many to keep */
    bool is_scout;          /* only its first warp ran, so it tells of addresses and not of work */

    /* From probes_arrange. */
    unsigned zone;
    uint64_t requests;
    double weight; /* how many of the grid's blocks it stands for */
};

typedef ARRAY(struct probe) probe_list;

/* Blocks at a grid's edges often differ, so each axis has three zones: first, inner and last. */
static inline unsigned block_zone(const uint32_t grid[3], const uint32_t block[3])
{
    unsigned zone = 0;

    for (unsigned axis = 0; axis < 3; axis++)
        zone = 3 * zone + (block[axis] == 0 ? 0 : block[axis] + 1 < grid[axis] ? 1 : 2);
    return zone;
}

/* Weighs the probes, and puts those from the grid's inside first. */
void probes_arrange(probe_list *probes, const uint32_t grid[3], size_t site_count);

void probe_free(struct probe *probe);
