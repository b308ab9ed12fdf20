#include "simulator/traffic/casting.h"

#include "base/macros.h"

/* Blocks whose requests differ by less than these factors did the same work, or about the same. */
#define SAME_WORK 1.05
#define SIMILAR_WORK 1.5
#define TREND_PROBES 4
/* A probe with so many accesses is costly to lay out, and a fair average by itself. */
#define LARGE_PROBE 1024

static bool differs_within_a_zone(const probe_list *probes, double factor)
{
    array_each (a, probes)
        array_each (b, probes)
            if (a->zone == b->zone && !a->is_scout && !b->is_scout &&
                (double)a->requests > factor * (double)b->requests)
                return true;
    return false;
}

/* Whether a block lies on no edge of the other axes, which may change its work in their own way. */
static bool is_clear_of_edges(const uint32_t grid[3], const struct probe *probe, unsigned along)
{
    for (unsigned axis = 0; axis < 3; axis++)
        if (axis != along && grid[axis] > 2 &&
            (probe->block[axis] == 0 || probe->block[axis] + 1 == grid[axis]))
            return false;
    return !probe->is_scout;
}

static bool has_trend(const uint32_t grid[3], const probe_list *probes, unsigned axis)
{
    bool rises = false, falls = false;
    unsigned count = 0;

    array_each (a, probes) {
        if (!is_clear_of_edges(grid, a, axis))
            continue;
        count++;
        array_each (b, probes) {
            if (is_clear_of_edges(grid, b, axis) &&
                (double)a->requests > SAME_WORK * (double)b->requests) {
                rises |= a->block[axis] >= b->block[axis];
                falls |= a->block[axis] <= b->block[axis];
            }
        }
    }
    return count >= TREND_PROBES && rises != falls;
}

static unsigned find_trend(const uint32_t grid[3], const probe_list *probes)
{
    if (differs_within_a_zone(probes, SAME_WORK))
        for (unsigned axis = 0; axis < 3; axis++)
            if (has_trend(grid, probes, axis))
                return axis;
    return NO_TREND;
}

static uint32_t role_key(const struct casting *casting, const struct probe *probe)
{
    return casting->trend_axis == NO_TREND ? probe->zone : probe->block[casting->trend_axis];
}

/* template_count if there is none. */
static size_t find_twin(const struct casting *casting, const struct probe *probe)
{
    for (size_t i = 0; i < casting->template_count; i++) {
        const struct probe *other = casting->templates[i].probe;
        bool is_large = other->accesses.count >= LARGE_PROBE;

        if (other->requests == probe->requests &&
            (!probe->has_accesses ||
             (is_large &&
              (other->zone == probe->zone || other->accesses.count == probe->accesses.count))))
            return i;
    }
    return casting->template_count;
}

static bool add_role(struct casting *casting, const struct probe *probe,
                     const struct movement *movement)
{
    size_t template = find_twin(casting, probe), place = casting->role_count;

    if (template == casting->template_count) {
        if (!probe->has_accesses)
            return true;
        if (!template_make(&casting->templates[casting->template_count++], probe, movement))
            return false;
    }
    for (; place && role_key(casting, casting->roles[place - 1].probe) > role_key(casting, probe);
         place--)
        casting->roles[place] = casting->roles[place - 1];
    casting->roles[place] = (struct role){probe, template};
    casting->role_count++;
    return true;
}

/* A zone without a probe borrows those of the largest zone that has one. */
static void fill_zones(struct casting *casting)
{
    for (size_t i = casting->role_count; i--;) {
        casting->zones[casting->roles[i].probe->zone].first = i;
        casting->zones[casting->roles[i].probe->zone].count++;
    }
    for (unsigned zone = 0; zone < GRID_ZONES; zone++)
        if (!casting->zones[zone].count)
            casting->zones[zone] = casting->zones[casting->templates[0].probe->zone];
}

bool casting_make(struct casting *casting, const uint32_t grid[3], const probe_list *probes,
                  const struct movement *movement)
{
    *casting = (struct casting){.grid = grid, .trend_axis = find_trend(grid, probes)};
    casting->is_uneven =
        casting->trend_axis == NO_TREND && differs_within_a_zone(probes, SIMILAR_WORK);
    array_each (probe, probes)
        if (!probe->is_scout && !add_role(casting, probe, movement))
            return false;
    if (casting->template_count)
        fill_zones(casting);
    return true;
}

void casting_free(struct casting *casting)
{
    for (size_t i = 0; i < casting->template_count; i++)
        template_free(&casting->templates[i]);
}

static const struct role *nearest_role(const struct casting *casting, uint32_t coordinate)
{
    const struct role *low = casting->roles, *high = low + casting->role_count - 1;

    while (high - low > 1) {
        const struct role *middle = low + (high - low) / 2;

        if (role_key(casting, middle->probe) <= coordinate)
            low = middle;
        else
            high = middle;
    }
    return 2 * (uint64_t)coordinate <=
                   (uint64_t)role_key(casting, low->probe) + role_key(casting, high->probe)
               ? low
               : high;
}

size_t casting_choose(const struct casting *casting, const uint32_t block[3], uint64_t ordinal)
{
    if (casting->trend_axis != NO_TREND)
        return nearest_role(casting, block[casting->trend_axis])->template;

    unsigned zone = block_zone(casting->grid, block);
    size_t drawn = (scramble(~ordinal) >> 32) * casting->zones[zone].count >> 32;

    return casting->roles[casting->zones[zone].first + drawn].template;
}
