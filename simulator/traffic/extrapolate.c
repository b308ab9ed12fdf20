#include "simulator/traffic/extrapolate.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "simulator/traffic/assignment.h"

/* Lines are thinned until about so many accesses remain, but enough lines must stay in L2. */
#define WANTED_ACCESSES 32768
#define ENOUGH_CACHED_LINES 128
#define FEWEST_CACHED_LINES 32
/* In blocks and accesses. Past this, the rest of the grid is taken to go on as it went. */
#define STEP_BUDGET 131072
#define MOVES_PER_STEP 4
#define FEWEST_WAVES 4
#define SURVEYED_BLOCKS 4096
/* A launch that rereads nothing has settled once its footprint is known this well. */
#define SETTLED_ERROR 0.02
/* A footprint from thinned lines and the start of the grid is taken to be off by this share. */
#define FOOTPRINT_MARGIN 0.1
/* What is unknown is ignored below this share of the traffic. */
#define NEGLIGIBLE_SHARE 0.1
/* With 95% confidence, what none of n blocks did is done by fewer than 3 / n of them. */
#define RULE_OF_THREE 3

#define COUNTS_FIELDS(X) \
    X(requested) X(first_touched) X(first_read) X(first_written) X(fetched) X(refetched) X(dirtied)

struct group_state {
    double sectors, replayed_sectors; /* requested by the whole grid, and by the blocks so far */
    bool reads, writes;
    /* The counts after half of the replayed blocks had started, and what the second half added. */
    struct cache_counts halfway[SCENARIO_COUNT], added[SCENARIO_COUNT];
};

struct extrapolation {
    const struct dram_launch *launch;
    const probe_list *probes;
    struct movement movement;
    struct assignment assignment;
    struct group_state *groups;

    struct replay *replay;
    struct target next;
    uint64_t blocks, halfway_blocks, steps;
    line_accesses accesses, scratch;
};

static const struct template *template_for(const struct extrapolation *run,
                                           const struct target *target)
{
    return &run->assignment
                .templates[assignment_choose(&run->assignment, target->block, target->ordinal)];
}

/* Adds what so many blocks like this one request. Returns their accesses. */
static double survey_block(struct extrapolation *run, uint64_t ordinal, double blocks)
{
    struct target target = run->next;
    double accesses = 0;

    target.ordinal = ordinal;
    block_at_ordinal(run->launch->grid, ordinal, target.block);

    const struct template *template = template_for(run, &target);

    array_each (piece, &template->pieces) {
        struct group_state *group = &run->groups[piece->group];
        double repeats = blocks * piece_stretch(template, piece, &target).repeats;

        group->sectors += repeats * (double)piece->sectors;
        group->reads |= piece->reads;
        group->writes |= piece->writes;
        accesses += repeats * (double)piece->accesses.count;
    }
    return accesses;
}

static double survey_grid(struct extrapolation *run)
{
    uint64_t count = MIN(run->blocks, SURVEYED_BLOCKS);
    double accesses = 0;

    for (uint64_t i = 0; i < count; i++)
        accesses += survey_block(run, count == run->blocks ? i : scramble(i) % run->blocks,
                                 (double)run->blocks / (double)count);
    return accesses;
}

static uint64_t fewest_blocks(const struct extrapolation *run)
{
    return MIN(run->blocks, (uint64_t)FEWEST_WAVES * run->launch->resident_blocks);
}

static unsigned choose_thinning(const struct extrapolation *run, double accesses)
{
    double unavoidable = accesses * (double)fewest_blocks(run) / (double)run->blocks;
    unsigned enough = thinning_for(run->launch->l2_bytes, ENOUGH_CACHED_LINES);
    unsigned most = thinning_for(run->launch->l2_bytes, FEWEST_CACHED_LINES), thinning = 0;

    while (thinning < enough && accesses > (double)((uint64_t)WANTED_ACCESSES << thinning))
        thinning++;
    while (thinning < most && unavoidable > (double)((uint64_t)STEP_BUDGET << thinning))
        thinning++;
    return thinning;
}

static bool replay_next_block(struct extrapolation *run)
{
    struct target *next = &run->next;
    const struct template *template = template_for(run, next);
    uint32_t duration;

    run->accesses.count = 0;
    if (!template_move(template, next, &run->accesses, &duration) ||
        !accesses_sort(&run->accesses, &run->scratch))
        return false;

    double moves = 0;

    array_each (piece, &template->pieces) {
        double repeats = piece_stretch(template, piece, next).repeats;

        run->groups[piece->group].replayed_sectors += repeats * (double)piece->sectors;
        moves += repeats;
    }
    run->steps += 1 + (uint64_t)(moves / MOVES_PER_STEP) + run->accesses.count;
    next->ordinal++;
    for (unsigned axis = 0; axis < 3 && ++next->block[axis] == run->launch->grid[axis]; axis++)
        next->block[axis] = 0;
    return replay_add_block(run->replay, run->accesses.items, run->accesses.count, duration);
}

static const struct cache_counts *counts_so_far(const struct extrapolation *run,
                                                enum scenario scenario, size_t group)
{
    return &replay_cache(run->replay, scenario)->by_site[group];
}

/* Replays the blocks up to `end`, and notes what they added. */
static bool replay_until(struct extrapolation *run, uint64_t end)
{
    run->halfway_blocks = run->next.ordinal;
    for (size_t i = 0; i < run->movement.groups.count; i++)
        for (unsigned scenario = 0; scenario < SCENARIO_COUNT; scenario++)
            run->groups[i].halfway[scenario] = *counts_so_far(run, scenario, i);
    while (run->next.ordinal < end)
        if (!replay_next_block(run))
            return false;
    for (size_t i = 0; i < run->movement.groups.count; i++) {
        for (unsigned scenario = 0; scenario < SCENARIO_COUNT; scenario++) {
            struct group_state *group = &run->groups[i];

#define SUBTRACT(field)            \
    group->added[scenario].field = \
        counts_so_far(run, scenario, i)->field - group->halfway[scenario].field;
            COUNTS_FIELDS(SUBTRACT)
#undef SUBTRACT
        }
    }
    return true;
}

/*
 * A group's counts over the whole grid. What it requests is known, so only ratios are taken from
 * the kept lines, and a group that shares nothing comes out exact.
 */
static struct cache_counts whole_grid(const struct extrapolation *run, enum scenario scenario,
                                      size_t index)
{
    const struct group_state *group = &run->groups[index];
    struct cache_counts counts = *counts_so_far(run, scenario, index);
    double repeats = (double)(run->blocks - run->next.ordinal) /
                     (double)(run->next.ordinal - run->halfway_blocks);
    double requested = counts.requested + repeats * group->added[scenario].requested;
    double scale = requested ? group->sectors / requested : 0;

#define EXTEND(field) \
    counts.field = scale * (counts.field + repeats * group->added[scenario].field);
    COUNTS_FIELDS(EXTEND)
#undef EXTEND
    return counts;
}

/* Of the allocation that a group is the first to use: how far its footprint is from its span. */
static double footprint_error_bytes(const struct extrapolation *run, const struct group *first,
                                    double *span_bytes)
{
    uint64_t low = first->low, high = first->high;
    double touched_bytes = 0;

    array_each (group, &run->movement.groups) {
        if (group->allocation != first->allocation)
            continue;
        if (group < first)
            return 0;
        low = MIN(low, group->low);
        high = MAX(high, group->high);
        touched_bytes +=
            SECTOR_BYTES *
            whole_grid(run, SCENARIO_LIKELY, group - run->movement.groups.items).first_touched;
    }
    *span_bytes += (double)(high - low);
    return fabs(touched_bytes - (double)(high - low));
}

/* Whether the launch streams through just the memory that it spans, so that no surprise is left. */
static bool has_settled(const struct extrapolation *run)
{
    double error_bytes = 0, span_bytes = 0;

    for (size_t i = 0; i < run->movement.groups.count; i++) {
        const struct group *group = &run->movement.groups.items[i];

        if (counts_so_far(run, SCENARIO_LIKELY, i)->refetched)
            return false;
        if (group->motion != MOTION_LOCAL)
            error_bytes += footprint_error_bytes(run, group, &span_bytes);
    }
    return error_bytes <= SETTLED_ERROR * span_bytes;
}

/* Replays twice as many blocks each round, so that the last half always shows how it goes on. */
static bool replay_enough(struct extrapolation *run)
{
    uint64_t end = fewest_blocks(run);

    if (end > 1 && !replay_until(run, end / 2))
        return false;
    for (;; end = MIN(2 * end, run->blocks)) {
        if (!replay_until(run, end))
            return false;
        if (end == run->blocks || has_settled(run) ||
            run->steps / end * MIN(2 * end, run->blocks) > STEP_BUDGET)
            break;
    }
    for (size_t i = 0; end == run->blocks && i < run->movement.groups.count; i++)
        run->groups[i].sectors = run->groups[i].replayed_sectors;
    return replay_finish(run->replay);
}

/* The cache may not have filled where only the start of the launch was replayed. */
static double written_back(const struct extrapolation *run, enum scenario scenario, double dirtied)
{
    const struct cache *cache = replay_cache(run->replay, scenario);
    double share = cache_share_written_back(cache), replayed = 0;

    if (run->next.ordinal == run->blocks)
        return share * dirtied;
    for (size_t i = 0; i < run->movement.groups.count; i++)
        replayed += cache->by_site[i].dirtied;

    double room = share ? (1 - share) * replayed : cache->capacity_lines[BY_WRITE] * LINE_SECTORS;

    return fmax(0, dirtied - room);
}

static void widen(struct sim_estimate *estimate, double fewer_sectors, double more_sectors)
{
    estimate->low_bytes -= MIN(estimate->low_bytes, sectors_to_bytes(fewer_sectors));
    estimate->high_bytes += sectors_to_bytes(more_sectors);
}

static void sum_groups(const struct extrapolation *run, struct sim_dram *dram)
{
    struct outcome outcome = {0};

    for (unsigned scenario = 0; scenario < SCENARIO_COUNT; scenario++) {
        double dirtied = 0;

        for (size_t i = 0; i < run->movement.groups.count; i++) {
            struct cache_counts counts = whole_grid(run, scenario, i);

            outcome.read[scenario] += counts.fetched + counts.refetched;
            dirtied += counts.dirtied;
            if (scenario == SCENARIO_LIKELY) {
                outcome.footprint_read += counts.first_read;
                outcome.footprint_written += counts.first_written;
            }
        }
        outcome.written[scenario] = written_back(run, scenario, dirtied);
    }
    outcome_describe(&outcome, dram);
    widen(&dram->footprint_read, FOOTPRINT_MARGIN * outcome.footprint_read,
          FOOTPRINT_MARGIN * outcome.footprint_read);
    widen(&dram->footprint_written, FOOTPRINT_MARGIN * outcome.footprint_written,
          FOOTPRINT_MARGIN * outcome.footprint_written);
}

/*
 * Accesses whose addresses were guessed may all hit, or all miss. True if no likely figure is left.
 */
static bool doubt_group(const struct extrapolation *run, size_t index, struct sim_dram *dram)
{
    const struct group *group = &run->movement.groups.items[index];
    struct cache_counts counts = whole_grid(run, SCENARIO_LIKELY, index);
    double sectors = run->groups[index].sectors, reads = counts.fetched + counts.refetched;

    if (group->motion != MOTION_UNKNOWN && !group->is_rough)
        return false;
    if (run->groups[index].reads) {
        widen(&dram->read, reads, sectors - reads);
        widen(&dram->footprint_read, counts.first_read, sectors - counts.first_read);
    }
    if (run->groups[index].writes) {
        widen(&dram->written, counts.dirtied, sectors);
        widen(&dram->footprint_written, counts.first_written, sectors - counts.first_written);
    }
    return !group->is_rough &&
           sectors * SECTOR_BYTES >
               NEGLIGIBLE_SHARE * (double)(dram->read.bytes + dram->written.bytes);
}

/* Any part of the grid may be idle, and a part that the sample missed as heavy as its heaviest. */
static void doubt_work(const struct extrapolation *run, struct sim_dram *dram)
{
    double read = 0, written = 0, requests = 0, most_requests = 0, sampled = 0;

    array_each (probe, run->probes) {
        array_each (access, &probe->accesses) {
            read += count_sectors(access->read);
            written += count_sectors(access->written);
        }
        requests += probe->has_accesses ? (double)probe->requests : 0;
        most_requests = fmax(most_requests, (double)probe->requests);
        sampled += !probe->is_scout;
    }

    /* The heaviest may have been too long to keep, so it is reckoned from the others. */
    double growth =
        RULE_OF_THREE * (double)run->blocks / sampled * most_requests / fmax(requests, 1);

    widen(&dram->read, INFINITY, growth * read);
    widen(&dram->written, INFINITY, growth * written);
    widen(&dram->footprint_read, INFINITY, growth * read);
    widen(&dram->footprint_written, INFINITY, growth * written);
    dram->doubt = SIM_UNEVEN_WORK;
}

static uint64_t site_requests(const probe_list *probes, size_t site)
{
    uint64_t requests = 0;

    array_each (probe, probes)
        requests += probe->extents[site].requests;
    return requests;
}

/* A group's rereads are shared among its sites by their requests. */
static bool judge_groups(const struct extrapolation *run, struct sim_dram *dram,
                         struct site_outcome *sites)
{
    const struct movement *movement = &run->movement;
    struct {
        double requests;
        bool is_doubted;
    } *groups = calloc(movement->groups.count + 1, sizeof *groups);

    if (!groups)
        return false;
    for (size_t i = 0; i < movement->groups.count; i++) {
        groups[i].is_doubted = doubt_group(run, i, dram);
        if (groups[i].is_doubted)
            dram->doubt = movement->has_enough_probes ? SIM_UNPREDICTABLE : SIM_TOO_FEW_BLOCKS;
    }
    for (size_t site = 0; site < run->launch->site_count; site++)
        if (movement->group_of_site[site] != NO_GROUP)
            groups[movement->group_of_site[site]].requests +=
                (double)site_requests(run->probes, site);
    for (size_t site = 0; site < run->launch->site_count; site++) {
        uint32_t group = movement->group_of_site[site];

        if (group != NO_GROUP)
            sites[site] = (struct site_outcome){
                sectors_to_bytes(whole_grid(run, SCENARIO_LIKELY, group).refetched *
                                 (double)site_requests(run->probes, site) / groups[group].requests),
                groups[group].is_doubted && movement->has_enough_probes};
    }
    free(groups);
    return true;
}

static bool model_grid(struct extrapolation *run, struct sim_dram *dram, struct site_outcome *sites)
{
    struct dram_launch by_group = *run->launch;

    by_group.site_count = run->movement.groups.count;
    run->groups = calloc(by_group.site_count + 1, sizeof *run->groups);
    if (!run->groups)
        return false;
    run->next = (struct target){run->launch, &run->movement, run->assignment.growths};
    run->next.thinning = choose_thinning(run, survey_grid(run));
    run->replay = replay_create(&by_group, run->next.thinning);
    if (!run->replay || !replay_enough(run))
        return false;
    sum_groups(run, dram);
    dram->model_steps = run->steps;
    if (!judge_groups(run, dram, sites))
        return false;
    if (run->assignment.is_uneven)
        doubt_work(run, dram);
    return true;
}

bool extrapolate(const struct dram_launch *launch, probe_list *probes, struct sim_dram *dram,
                 struct site_outcome *sites)
{
    struct extrapolation run = {launch, probes, .blocks = grid_blocks(launch->grid)};

    probes_arrange(probes, launch->grid, launch->site_count);

    bool fits = movement_learn(&run.movement, launch, probes) &&
                assignment_make(&run.assignment, launch, probes, &run.movement);

    if (fits && run.assignment.template_count)
        fits = model_grid(&run, dram, sites);
    else
        dram->doubt = SIM_BLOCKS_TOO_LONG;
    replay_free(run.replay);
    array_free(&run.accesses);
    array_free(&run.scratch);
    free(run.groups);
    assignment_free(&run.assignment);
    movement_free(&run.movement);
    return fits;
}
