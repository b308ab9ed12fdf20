#include "simulator/traffic/movement.h"

#include <math.h>

#include "base/macros.h"

#define STRIDE_TRIALS 8192 /* for a whole launch */
/* Blocks spray one region if their extents cover it so many times over. */
#define SCATTER_COVERAGE 4
/* A trend may miss by this many of a block's extents. */
#define TREND_EXTENTS 4
#define TOLERATED_MISSHAPEN 0.25
/* A region within this share of L2 stays there, however it is walked. */
#define SMALL_REGION_SHARE 0.125
#define FAIR_SHARE 4 /* one in so many blocks */
#define QUANTILE_LINES 2048

struct learning {
    struct movement *movement;
    const struct dram_launch *launch;
    const probe_list *probes;
    unsigned trials;
    bool needs_scouts; /* the blocks that ran in full are too few by themselves */
};

/* One site in all the probes that ran it. */
struct survey {
    struct group group;
    struct observation observations[MAX_PROBES];
    uint64_t work[MAX_PROBES]; /* all the requests of each observation's block */
    size_t observation_count, probe_count, scout_count;
    double extent_bytes; /* summed */
    double weight, compared_weight, misshapen_weight;
};

static bool are_close(uint64_t a, uint64_t b, uint64_t tolerance)
{
    return MAX(a, b) - MIN(a, b) <= tolerance;
}

/* Compares where a block's later addresses lie, seen from its first, with a block like it. */
static void compare_shape(struct survey *survey, const probe_list *probes,
                          const struct probe *probe, size_t site)
{
    const struct extent *own = &probe->extents[site];

    for (const struct probe *other = probes->items; other < probe; other++) {
        const struct extent *like = &other->extents[site];

        if (other->is_scout != probe->is_scout || other->requests != probe->requests ||
            like->requests != own->requests || like->first_thread != own->first_thread)
            continue;
        survey->compared_weight += probe->weight;
        if (!are_close(own->first - own->low, like->first - like->low, LINE_BYTES) ||
            !are_close(own->high - own->first, like->high - like->first, LINE_BYTES))
            survey->misshapen_weight += probe->weight;
        return;
    }
}

static void survey_site(struct survey *survey, const probe_list *probes, size_t site)
{
    struct group *group = &survey->group;
    const struct extent *typical = NULL;

    array_each (probe, probes) {
        const struct extent *extent = &probe->extents[site];

        if (!extent->requests)
            continue;
        if (!typical) {
            typical = extent;
            *group = (struct group){.allocation = place_allocation(extent->first),
                                    .allocation_bytes = extent->allocation_bytes,
                                    .low = extent->low,
                                    .high = extent->high};
        }
        group->low = MIN(group->low, extent->low);
        group->high = MAX(group->high, extent->high);
        survey->probe_count++;
        survey->scout_count += probe->is_scout;
        survey->extent_bytes += (double)(extent->high - extent->low);
        survey->weight += probe->weight;
        compare_shape(survey, probes, probe, site);
        /* Where another thread came first, its address says nothing of the move. */
        if (extent->first_thread == typical->first_thread) {
            survey->work[survey->observation_count] = probe->requests;
            survey->observations[survey->observation_count++] = (struct observation){
                {probe->block[0], probe->block[1], probe->block[2]},
                (double)(int64_t)(extent->first - typical->first / LINE_BYTES * LINE_BYTES),
                probe->weight};
        }
    }
}

/* A kernel's instructions tend to divide the block index in the same way. */
static bool fit_like_earlier(const struct movement *movement, struct strides *strides,
                             struct observations seen)
{
    for (size_t i = movement->groups.count; i--;) {
        if (movement->groups.items[i].motion == MOTION_STRIDED) {
            *strides = movement->groups.items[i].strides;
            return strides_refit(strides, seen);
        }
    }
    return false;
}

/*
 * An unrolled loop starts at another place for each remainder of its trip count. Blocks that do the
 * same work still move alike, so the strides are taken from the most numerous such.
 */
static bool fit_like_blocks(struct learning *learning, struct survey *survey)
{
    struct observation alike[MAX_PROBES];
    size_t most = 0, count = 0;
    uint64_t work = 0;

    for (size_t i = 0; i < survey->observation_count; i++) {
        size_t equals = 0;

        for (size_t j = i; j < survey->observation_count; j++)
            equals += survey->work[j] == survey->work[i];
        work = equals > most ? survey->work[i] : work;
        most = MAX(most, equals);
    }
    for (size_t i = 0; i < survey->observation_count; i++)
        if (survey->work[i] == work)
            alike[count++] = survey->observations[i];

    struct observations seen = {learning->launch->grid, alike, count};

    return count < survey->observation_count && FAIR_SHARE * count >= survey->observation_count &&
           observations_span_grid(seen) &&
           strides_fit(&survey->group.strides, seen, &learning->trials);
}

static enum motion find_motion(struct learning *learning, struct survey *survey)
{
    struct group *group = &survey->group;
    struct observations seen = {learning->launch->grid, survey->observations,
                                survey->observation_count};
    double region_bytes = (double)(group->high - group->low);
    double mean_extent_bytes = survey->extent_bytes / (double)survey->probe_count;
    bool keeps_shape = survey->misshapen_weight <= TOLERATED_MISSHAPEN * survey->weight &&
                       2 * survey->observation_count > survey->probe_count;
    unsigned no_trials = 0;

    if (group->allocation == LOCAL_ALLOCATION)
        return MOTION_LOCAL;
    if (!learning->movement->has_enough_probes || (learning->needs_scouts && !survey->scout_count))
        return MOTION_UNKNOWN;
    if (keeps_shape && (strides_fit(&group->strides, seen, &no_trials) ||
                        fit_like_earlier(learning->movement, &group->strides, seen) ||
                        strides_fit(&group->strides, seen, &learning->trials) ||
                        fit_like_blocks(learning, survey)))
        return MOTION_STRIDED;
    if (place_allocation(group->low) != place_allocation(group->high))
        return MOTION_UNKNOWN;
    if (survey->extent_bytes >= SCATTER_COVERAGE * region_bytes) {
        /* Blocks of one shape that span a region walk it in some order, and not at random. */
        bool is_ordered = keeps_shape && 2 * survey->compared_weight > survey->weight;
        bool is_small = region_bytes <= SMALL_REGION_SHARE * (double)learning->launch->l2_bytes;

        return is_ordered && !is_small ? MOTION_UNKNOWN : MOTION_SCATTERED;
    }
    group->is_rough =
        strides_fit_trend(&group->strides, seen, TREND_EXTENTS * mean_extent_bytes + LINE_BYTES);
    return group->is_rough ? MOTION_STRIDED : MOTION_UNKNOWN;
}

static bool belong_together(const struct group *a, const struct group *b)
{
    return a->motion == b->motion && a->allocation == b->allocation &&
           (a->motion != MOTION_STRIDED || strides_move_alike(&a->strides, &b->strides)) &&
           (a->motion != MOTION_SCATTERED || (a->low < b->high && b->low < a->high));
}

static bool place_site(struct learning *learning, size_t site)
{
    struct movement *movement = learning->movement;
    struct survey survey;

    survey.observation_count = survey.probe_count = survey.scout_count = 0;
    survey.extent_bytes = survey.weight = survey.compared_weight = survey.misshapen_weight = 0;
    survey_site(&survey, learning->probes, site);
    movement->group_of_site[site] = NO_GROUP;
    if (!survey.probe_count)
        return true;
    survey.group.motion = find_motion(learning, &survey);
    array_each (group, &movement->groups) {
        if (belong_together(group, &survey.group)) {
            group->is_rough |= survey.group.is_rough;
            group->low = MIN(group->low, survey.group.low);
            group->high = MAX(group->high, survey.group.high);
            movement->group_of_site[site] = group - movement->groups.items;
            return true;
        }
    }
    movement->group_of_site[site] = movement->groups.count;
    return array_push(&movement->groups, survey.group);
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* From a reservoir sample of the group's accesses, and its two ends. */
static void find_quantiles(const struct learning *learning, uint32_t index)
{
    struct group *group = &learning->movement->groups.items[index];
    uint64_t lines[QUANTILE_LINES] = {group->low / LINE_BYTES, (group->high - 1) / LINE_BYTES};
    size_t count = 2, seen = 0;

    array_each (probe, learning->probes) {
        array_each (access, &probe->accesses) {
            if (learning->movement->group_of_site[access->site] != index)
                continue;

            size_t place = count < QUANTILE_LINES ? count++ : 2 + scramble(seen) % seen;

            seen++;
            if (place < QUANTILE_LINES)
                lines[place] = access->line;
        }
    }
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t i = 0; i <= QUANTILES; i++)
        group->quantiles[i] = lines[i * (count - 1) / QUANTILES];
}

static bool are_enough(const struct dram_launch *launch, const probe_list *probes, bool with_scouts)
{
    struct observation blocks[MAX_PROBES];
    size_t count = 0;

    array_each (probe, probes)
        if (with_scouts || !probe->is_scout)
            blocks[count++] =
                (struct observation){{probe->block[0], probe->block[1], probe->block[2]}};
    return count && observations_span_grid((struct observations){launch->grid, blocks, count});
}

bool movement_learn(struct movement *movement, const struct dram_launch *launch,
                    const probe_list *probes)
{
    struct learning learning = {movement, launch, probes, STRIDE_TRIALS,
                                !are_enough(launch, probes, false)};

    *movement = (struct movement){
        .group_of_site = calloc(launch->site_count + 1, sizeof *movement->group_of_site),
        .has_enough_probes = are_enough(launch, probes, true),
    };
    if (!movement->group_of_site)
        return false;
    for (size_t site = 0; site < launch->site_count; site++)
        if (!place_site(&learning, site))
            return false;
    for (uint32_t i = 0; i < movement->groups.count; i++)
        if (movement->groups.items[i].motion == MOTION_SCATTERED)
            find_quantiles(&learning, i);
    return true;
}

void movement_free(struct movement *movement)
{
    array_free(&movement->groups);
    free(movement->group_of_site);
}
