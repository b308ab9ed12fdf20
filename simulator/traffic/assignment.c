#include "simulator/traffic/assignment.h"

#include "base/macros.h"

/* Blocks whose requests differ by less than these factors did the same work, or about the same. */
#define SAME_WORK 1.05
#define SIMILAR_WORK 1.5
#define TREND_PROBES 3
/* A probe with so many accesses is costly to lay out, and a fair average by itself. */
#define LARGE_PROBE 1024

static bool differs_within_a_zone(const probe_list *probes, double factor)
{
    array_each (a, probes)
        array_each (b, probes)
            if (a->zone == b->zone && a->is_scout == b->is_scout &&
                (double)a->requests > factor * (double)b->requests)
                return true;
    return false;
}

/*
 * Edges of the other axes may change a block's work in their own way. Scouts are too few to lose.
 */
static bool shows_trend(const struct assignment *assignment, const struct probe *probe,
                        unsigned along)
{
    if (assignment->trusts_scouts)
        return probe->is_scout;
    for (unsigned axis = 0; axis < 3; axis++)
        if (axis != along && assignment->grid[axis] > 2 &&
            (probe->block[axis] == 0 || probe->block[axis] + 1 == assignment->grid[axis]))
            return false;
    return !probe->is_scout;
}

static bool has_trend(const struct assignment *assignment, const probe_list *probes, unsigned axis)
{
    bool rises = false, falls = false;
    unsigned count = 0;

    array_each (a, probes) {
        if (!shows_trend(assignment, a, axis))
            continue;
        count++;
        array_each (b, probes) {
            if (shows_trend(assignment, b, axis) &&
                (double)a->requests > SAME_WORK * (double)b->requests) {
                rises |= a->block[axis] >= b->block[axis];
                falls |= a->block[axis] <= b->block[axis];
            }
        }
    }
    return count >= TREND_PROBES && rises != falls;
}

static bool learn_growths(struct assignment *assignment, const struct dram_launch *launch,
                          const probe_list *probes, const struct movement *movement, unsigned axis)
{
    bool grows = false;

    for (uint32_t group = 0; group < movement->groups.count; group++) {
        assignment->growths[group] = growth_learn(movement, group, launch->site_count, probes, axis,
                                                  assignment->trusts_scouts);
        grows |= assignment->growths[group].requests_per_block != 0;
    }
    return grows;
}

/* A few probes may line up along the wrong axis by chance, but hardly on a straight line. */
static unsigned find_trend(struct assignment *assignment, const struct dram_launch *launch,
                           const probe_list *probes, const struct movement *movement)
{
    unsigned found = NO_TREND;

    if (!differs_within_a_zone(probes, SAME_WORK))
        return NO_TREND;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!has_trend(assignment, probes, axis))
            continue;
        if (learn_growths(assignment, launch, probes, movement, axis))
            return axis;
        found = MIN(found, axis);
    }
    /* With no line to follow, a trend needs a block of each length, and scouts are none. */
    return assignment->trusts_scouts ? NO_TREND : found;
}

static uint32_t role_key(const struct assignment *assignment, const struct probe *probe)
{
    return assignment->trend_axis == NO_TREND ? probe->zone : probe->block[assignment->trend_axis];
}

/* template_count if there is none. */
static size_t find_twin(const struct assignment *assignment, const struct probe *probe)
{
    for (size_t i = 0; i < assignment->template_count; i++) {
        const struct probe *other = assignment->templates[i].probe;
        bool is_large = other->accesses.count >= LARGE_PROBE;

        if (other->requests == probe->requests &&
            (!probe->has_accesses ||
             (is_large &&
              (other->zone == probe->zone || other->accesses.count == probe->accesses.count))))
            return i;
    }
    return assignment->template_count;
}

static bool add_representative(struct assignment *assignment, const struct probe *probe,
                               const struct movement *movement)
{
    size_t template = find_twin(assignment, probe), place = assignment->representative_count;

    if (template == assignment->template_count) {
        if (!probe->has_accesses)
            return true;
        if (!template_make(&assignment->templates[assignment->template_count++], probe, movement))
            return false;
    }
    for (; place && role_key(assignment, assignment->representatives[place - 1].probe) >
                        role_key(assignment, probe);
         place--)
        assignment->representatives[place] = assignment->representatives[place - 1];
    assignment->representatives[place] = (struct representative){probe, template};
    assignment->representative_count++;
    return true;
}

/* A zone without a probe borrows those of the largest zone that has one. */
static void fill_zones(struct assignment *assignment)
{
    for (size_t i = assignment->representative_count; i--;) {
        assignment->zones[assignment->representatives[i].probe->zone].first = i;
        assignment->zones[assignment->representatives[i].probe->zone].count++;
    }
    for (unsigned zone = 0; zone < GRID_ZONES; zone++)
        if (!assignment->zones[zone].count)
            assignment->zones[zone] = assignment->zones[assignment->templates[0].probe->zone];
}

bool assignment_make(struct assignment *assignment, const struct dram_launch *launch,
                     const probe_list *probes, const struct movement *movement)
{
    unsigned scouts = 0;

    array_each (probe, probes)
        scouts += probe->is_scout;
    *assignment = (struct assignment){
        .grid = launch->grid,
        .trusts_scouts = scouts >= TREND_PROBES,
        .growths = calloc(movement->groups.count + 1, sizeof *assignment->growths),
    };
    if (!assignment->growths)
        return false;
    assignment->trend_axis = find_trend(assignment, launch, probes, movement);
    assignment->is_uneven =
        assignment->trend_axis == NO_TREND && differs_within_a_zone(probes, SIMILAR_WORK);
    array_each (probe, probes)
        if (!probe->is_scout && !add_representative(assignment, probe, movement))
            return false;
    if (assignment->template_count)
        fill_zones(assignment);
    return true;
}

void assignment_free(struct assignment *assignment)
{
    for (size_t i = 0; i < assignment->template_count; i++)
        template_free(&assignment->templates[i]);
    free(assignment->growths);
}

static const struct representative *nearest_representative(const struct assignment *assignment,
                                                           uint32_t coordinate)
{
    const struct representative *low = assignment->representatives,
                                *high = low + assignment->representative_count - 1;

    while (high - low > 1) {
        const struct representative *middle = low + (high - low) / 2;

        if (role_key(assignment, middle->probe) <= coordinate)
            low = middle;
        else
            high = middle;
    }
    return 2 * (uint64_t)coordinate <=
                   (uint64_t)role_key(assignment, low->probe) + role_key(assignment, high->probe)
               ? low
               : high;
}

size_t assignment_choose(const struct assignment *assignment, const uint32_t block[3],
                         uint64_t ordinal)
{
    if (assignment->trend_axis != NO_TREND)
        return nearest_representative(assignment, block[assignment->trend_axis])->template;

    unsigned zone = block_zone(assignment->grid, block);
    size_t drawn = (scramble(~ordinal) >> 32) * assignment->zones[zone].count >> 32;

    return assignment->representatives[assignment->zones[zone].first + drawn].template;
}
