#include "simulator/traffic/growth.h"

#include <math.h>

/* Unrolled loops grow in steps, which stray from the line by this share of its rise. */
#define TOLERATED_STEP 0.1
#define MOST_REPEATS 4096

struct point {
    double coordinate, requests;
    double reach_bytes; /* of the busiest site, from its first address */
};

static struct point point_of(const struct movement *movement, uint32_t group, size_t site_count,
                             const struct probe *probe, unsigned axis)
{
    struct point point = {probe->block[axis]};
    uint64_t most = 0;

    for (size_t site = 0; site < site_count; site++) {
        const struct extent *extent = &probe->extents[site];

        if (movement->group_of_site[site] != group)
            continue;
        point.requests += (double)extent->requests;
        if (extent->requests > most) {
            most = extent->requests;
            point.reach_bytes =
                (double)(extent->high - extent->first) - (double)(extent->first - extent->low);
        }
    }
    return point;
}

static double requests_at(const struct growth *growth, double coordinate)
{
    return fmax(growth->requests_at_origin + growth->requests_per_block * coordinate, 0);
}

struct growth growth_learn(const struct movement *movement, uint32_t group, size_t site_count,
                           const probe_list *probes, unsigned axis, bool from_scouts)
{
    struct point points[MAX_PROBES], first = {INFINITY}, last = {-INFINITY};
    size_t count = 0;

    array_each (probe, probes) {
        if (probe->is_scout != from_scouts)
            continue;
        points[count] = point_of(movement, group, site_count, probe, axis);
        first = points[count].coordinate < first.coordinate ? points[count] : first;
        last = points[count].coordinate > last.coordinate ? points[count] : last;
        count++;
    }

    double rise = last.requests - first.requests;

    if (rise == 0)
        return (struct growth){0};

    double slope = rise / (last.coordinate - first.coordinate);
    struct growth growth = {axis, first.requests - slope * first.coordinate, slope,
                            (last.reach_bytes - first.reach_bytes) / rise};

    for (size_t i = 0; i < count; i++)
        if (fabs(requests_at(&growth, points[i].coordinate) - points[i].requests) >
            TOLERATED_STEP * fabs(rise))
            return (struct growth){0};
    return growth;
}

struct stretch growth_stretch(const struct growth *growth, const uint32_t from[3],
                              const uint32_t to[3])
{
    if (growth->requests_per_block == 0)
        return (struct stretch){1};

    double done = requests_at(growth, from[growth->axis]);

    if (done < 1)
        return (struct stretch){1};
    return (struct stretch){fmin(requests_at(growth, to[growth->axis]) / done, MOST_REPEATS),
                            llround(done * growth->bytes_per_request / SECTOR_BYTES)};
}
