#include "simulator/traffic/casting.h"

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

/* Edges of the other axes may change a block's work in their own way. Scouts are too few to lose.
 */
static bool shows_trend(const struct casting *casting, const struct probe *probe, unsigned along)
{
    if (casting->trusts_scouts)
        return probe->is_scout;
    for (unsigned axis = 0; axis < 3; axis++)
        if (axis != along && casting->grid[axis] > 2 &&
            (probe->block[axis] == 0 || probe->block[axis] + 1 == casting->grid[axis]))
            return false;
    return !probe->is_scout;
}

static bool has_trend(const struct casting *casting, const probe_list *probes, unsigned axis)
{
    bool rises = false, falls = false;
    unsigned count = 0;

    array_each (a, probes) {
        if (!shows_trend(casting, a, axis))
            continue;
        count++;
        array_each (b, probes) {
            if (shows_trend(casting, b, axis) &&
                (double)a->requests > SAME_WORK * (double)b->requests) {
                rises |= a->block[axis] >= b->block[axis];
                falls |= a->block[axis] <= b->block[axis];
            }
        }
    }
    return count >= TREND_PROBES && rises != falls;
}

static bool learn_growths(struct casting *casting, const struct dram_launch *launch,
                          const probe_list *probes, const struct movement *movement, unsigned axis)
{
    bool grows = false;

    for (uint32_t group = 0; group < movement->groups.count; group++) {
        casting->growths[group] =
            growth_learn(movement, group, launch->site_count, probes, axis, casting->trusts_scouts);
        grows |= casting->growths[group].requests_per_block != 0;
    }
    return grows;
}

/* A few probes may line up along the wrong axis by chance, but hardly on a straight line. */
static unsigned find_trend(struct casting *casting, const struct dram_launch *launch,
                           const probe_list *probes, const struct movement *movement)
{
    unsigned found = NO_TREND;

    if (!differs_within_a_zone(probes, SAME_WORK))
        return NO_TREND;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!has_trend(casting, probes, axis))
            continue;
        if (learn_growths(casting, launch, probes, movement, axis))
            return axis;
        found = MIN(found, axis);
    }
    /* With no line to follow, a trend needs a block of each length, and scouts are none. */
    return casting->trusts_scouts ? NO_TREND : found;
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

bool casting_make(struct casting *casting, const struct dram_launch *launch,
                  const probe_list *probes, const struct movement *movement)
{
    unsigned scouts = 0;

    array_each (probe, probes)
        scouts += probe->is_scout;
    *casting = (struct casting){
        .grid = launch->grid,
        .trusts_scouts = scouts >= TREND_PROBES,
        .growths = calloc(movement->groups.count + 1, sizeof *casting->growths),
    };
    if (!casting->growths)
        return false;
    casting->trend_axis = find_trend(casting, launch, probes, movement);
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
    free(casting->growths);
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
