#include "simulator/layout/layout.h"

#include <string.h>

#include "simulator/layout/search.h"

/* Of the launch's shared wavefronts. An array with fewer conflicts is not worth a search. */
#define LEAST_CONFLICT_SHARE 0.02
/* Of its shared requests, made by instructions that no witness ran. */
#define MOST_UNSEEN_SHARE 0.1

static void add_request(struct access *access, const struct kept_request *request)
{
    each_lane (lane, request->mask) {
        access->low = MIN(access->low, request->addresses[lane]);
        access->high = MAX(access->high, request->addresses[lane] + access->rule.lane_bytes);
    }
}

/* `accesses` is by the traffic's sites. A block that was cut short may have run others. */
static bool hear_witness(const struct witness *witness, struct access *accesses, size_t count)
{
    array_each (request, &witness->requests) {
        struct access *access = &accesses[request->site];

        if (!access->site)
            continue;
        if (!array_push(&access->requests, request))
            return false;
        add_request(access, request);
    }
    for (size_t i = 0; i < count; i++)
        accesses[i].of_one_block = accesses[i].of_one_block ?: accesses[i].requests.count;
    return true;
}

/* Moves the accesses that a witness saw to the front, and returns how many they are. */
static size_t keep_seen(struct access *accesses, size_t count)
{
    size_t seen = 0;

    for (size_t i = 0; i < count; i++) {
        struct access access = accesses[i];

        accesses[i] = (struct access){0};
        if (access.requests.count)
            accesses[seen++] = access;
    }
    return seen;
}

/* A fuller warp shows the pattern better, so it wins a tie. */
static unsigned rank_of(const struct kept_request *request)
{
    return request->conflicts << 8 | __builtin_popcount(request->mask);
}

static bool give_replay(const struct access *access, const struct sim_layout_trial *of_array)
{
    const struct kept_request *worst = access->requests.items[0];

    array_each (request, &access->requests)
        if (rank_of(*request) > rank_of(worst))
            worst = *request;
    if (!worst->conflicts)
        return true;

    struct sim_layout_trial *replay = access->site->replay = malloc(sizeof *replay);

    if (!replay)
        return false;
    *replay = *of_array;
    replay->lanes = worst->mask;
    memcpy(replay->addresses, worst->addresses, sizeof replay->addresses);
    return true;
}

static struct sim_counts shared_totals(const struct sim_result *result)
{
    struct sim_counts sum = {0};

    for (enum sim_traffic traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++)
        if (traffic_space(traffic) == IR_SHARED)
            counts_add(&sum, &result->totals[traffic]);
    return sum;
}

/* A layout that suits the accesses that were seen may ruin the others. */
static bool saw_enough(const struct sim_result *result, const struct access *accesses, size_t count)
{
    double seen = 0;

    for (size_t i = 0; i < count; i++)
        seen += (double)accesses[i].site->counts.requests;
    return !result->unmodelled &&
           seen >= (1 - MOST_UNSEEN_SHARE) * (double)shared_totals(result).requests;
}

/* Otherwise bulk copies or tensor cores do the rest, and they dictate its layout. */
static bool is_written_and_read(const struct shared_array *array)
{
    bool is_written = false, is_read = false;

    for (size_t i = 0; i < array->access_count; i++) {
        enum sim_traffic traffic = array->accesses[i].rule.traffic;

        is_written |= traffic != SIM_SHARED_LOAD;
        is_read |= traffic == SIM_SHARED_LOAD || traffic == SIM_SHARED_ATOMIC;
    }
    return is_written && is_read;
}

static bool test_arrays(const struct traffic *traffic, struct access *accesses, size_t count,
                        uint32_t block_width, const struct sim_result *result)
{
    uint64_t wavefronts = shared_totals(result).wavefronts;
    bool may_search = saw_enough(result, accesses, count);
    shared_arrays arrays = {0};
    bool fits = arrays_find(accesses, count, &arrays);

    array_each (array, &arrays) {
        struct sim_layout_trial replay = {0};

        if ((double)array->conflicts < LEAST_CONFLICT_SHARE * (double)wavefronts)
            continue;
        if (may_search && is_written_and_read(array)) {
            array->tile.row_bytes = array_row_bytes(array, block_width);
            replay = (struct sim_layout_trial){.tile = array->tile, .wavefronts = wavefronts};
            search_layouts(array, traffic->cost_of, wavefronts, &replay);
        }
        for (size_t i = 0; i < array->access_count; i++)
            fits = fits && give_replay(&array->accesses[i], &replay);
    }
    array_free(&arrays);
    return fits;
}

bool layouts_try(const struct traffic *traffic, const uint32_t *numbers, uint32_t block_width,
                 struct sim_result *result)
{
    size_t count = traffic->site_count;

    if (!traffic->witnesses || !shared_totals(result).conflicts)
        return true;

    struct access *accesses = calloc(count, sizeof *accesses);
    bool fits = accesses != NULL;

    for (size_t i = 0; fits && i < result->site_count; i++)
        accesses[numbers[i]] =
            (struct access){&result->sites[i], traffic->rules[numbers[i]], .low = UINT32_MAX};
    for (size_t i = 0; fits && i < WITNESSES; i++)
        fits = hear_witness(&traffic->witnesses[i], accesses, count);
    fits = fits && test_arrays(traffic, accesses, keep_seen(accesses, count), block_width, result);
    for (size_t i = 0; accesses && i < count; i++)
        array_free(&accesses[i].requests);
    free(accesses);
    return fits;
}
