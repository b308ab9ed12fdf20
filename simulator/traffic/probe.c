#include "simulator/traffic/probe.h"

#include "base/macros.h"

static double zone_blocks(const uint32_t grid[3], const uint32_t block[3])
{
    double blocks = 1;

    for (unsigned axis = 0; axis < 3; axis++)
        if (block[axis] > 0 && block[axis] + 1 < grid[axis])
            blocks *= grid[axis] - 2;
    return blocks;
}

void probes_arrange(probe_list *probes, const uint32_t grid[3], size_t site_count)
{
    unsigned in_zone[GRID_ZONES] = {0};

    for (size_t i = 0; i < probes->count; i++) {
        struct probe probe = probes->items[i];
        size_t place = i;

        probe.zone = block_zone(grid, probe.block);
        probe.weight = zone_blocks(grid, probe.block);
        probe.requests = 0;
        for (size_t site = 0; site < site_count; site++)
            probe.requests += probe.extents[site].requests;
        in_zone[probe.zone]++;
        for (; place && probes->items[place - 1].weight < probe.weight; place--)
            probes->items[place] = probes->items[place - 1];
        probes->items[place] = probe;
    }
    array_each (probe, probes)
        probe->weight /= in_zone[probe->zone];
}

void probe_free(struct probe *probe)
{
    free(probe->extents);
    array_free(&probe->accesses);
    *probe = (struct probe){0};
}
